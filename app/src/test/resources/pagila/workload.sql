-- weight: 30
SELECT first_name, last_name, email FROM customer WHERE customer_id = $1;

-- weight: 25
SELECT r.rental_id, r.rental_date, f.title FROM rental r JOIN inventory i USING (inventory_id) JOIN film f USING (film_id)
WHERE r.customer_id = $1 ORDER BY r.rental_date DESC, r.rental_id LIMIT 10;

-- weight: 20
SELECT count(*), sum(amount) FROM payment WHERE customer_id = $1;

-- weight: 10
SELECT p.payment_id, p.amount, r.return_date FROM payment p JOIN rental r USING (rental_id, customer_id)
WHERE p.customer_id = $1 ORDER BY p.payment_id;

-- weight: 5
SELECT name, city, country FROM customer_list WHERE id = $1;
