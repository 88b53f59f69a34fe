CREATE INDEX purchase_by_customer ON purchase (customer_id, id);
