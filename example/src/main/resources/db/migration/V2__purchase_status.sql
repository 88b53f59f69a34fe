ALTER TABLE purchase ADD COLUMN status varchar(255) NOT NULL DEFAULT 'OPEN';

INSERT INTO product VALUES ('pot', 21.25);
