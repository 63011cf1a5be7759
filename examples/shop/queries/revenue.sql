select p.name, sum(o.quantity * p.cents) as cents
from orders o join products p on p.id = o.product
group by p.name order by cents desc, p.name limit 10;
