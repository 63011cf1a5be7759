update orders set cents = cents - 100 where cents > 4000;
select sum(cents) as total from orders;
