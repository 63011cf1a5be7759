\set product random(1, 500)
select name, cents, stock from products where id = :product;
select count(*) from orders where product = :product;
