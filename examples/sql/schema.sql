create table orders (id int primary key, customer int not null, cents int not null);
insert into orders select n, n % 100, n * 37 % 5000 from generate_series(1, 20000) as series (n);
