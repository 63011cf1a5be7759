select o.id, p.name, o.quantity
from orders o join products p on p.id = o.product
where o.customer = :customer order by o.id;
