select name, cents from products where name like '%' || :word || '%' order by cents, id limit :most;
