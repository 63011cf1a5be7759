select customer, sum(cents) as spent from orders group by customer order by spent desc, customer limit 3;
