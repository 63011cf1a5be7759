\set product random(1, 500)
\set customer random(1, 200)
begin;
update products set stock = stock - 1 where id = :product;
insert into orders (customer, product, quantity) values (:customer, :product, 1);
commit;
