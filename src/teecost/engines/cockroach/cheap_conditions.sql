-- The rows that violate the first three consistency conditions. They read no lines and no customers.
with each_district as (
    select d_w_id, d_ytd, d_next_o_id, last_order, first_open, last_open, open_orders
    from district
    full join (select o_w_id, o_d_id, max(o_id) as last_order from "order" group by 1, 2) as o
        on o_w_id = d_w_id and o_d_id = d_id
    full join (
        select no_w_id, no_d_id, min(no_o_id) as first_open, max(no_o_id) as last_open,
            count(*) as open_orders
        from new_order group by 1, 2
    ) as n on no_w_id = d_w_id and no_d_id = d_id
)
select 1 as rule, count(*) as violations from warehouse
    full join (select d_w_id, sum(d_ytd) as districts_ytd from district group by 1) as d
        on d_w_id = w_id
    where w_ytd is distinct from districts_ytd
union all select 2, count(*) from each_district
    where d_next_o_id - 1 is distinct from last_order or last_open <> last_order
union all select 3, count(*) from each_district where last_open - first_open + 1 <> open_orders
order by 1;
