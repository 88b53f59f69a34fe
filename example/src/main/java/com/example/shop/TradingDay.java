package com.example.shop;

import jakarta.persistence.LockModeType;
import jakarta.persistence.OptimisticLockException;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.hibernate.Session;
import org.hibernate.SessionFactory;
import org.hibernate.exception.ConstraintViolationException;

/** What a shop does with its database. It prints the same lines wherever it runs. */
final class TradingDay {
    private static final int CUSTOMERS = 40;
    private static final List<String> SKUS = List.of("tea", "cup", "pot");

    private final SessionFactory sessions;

    TradingDay(SessionFactory sessions) {
        this.sessions = sessions;
    }

    void run() {
        List<Long> ids = sessions.fromTransaction(this::openAccounts);
        for (int i = 0; i < CUSTOMERS; i++) {
            buy(ids.get(i * i % CUSTOMERS), SKUS.get(i % SKUS.size()), 1 + i % 2);
        }
        IntStream.range(0, CUSTOMERS).parallel().forEach(i -> give(ids.get(i % 5), ids.get(5 + i % 7)));
        makeMistakes(ids.get(0));
        sessions.inTransaction(this::closeTheDay);
        sessions.inTransaction(this::report);
    }

    private List<Long> openAccounts(Session session) {
        session.createMutationQuery("delete from Purchase").executeUpdate();
        session.createMutationQuery("delete from Customer").executeUpdate();
        List<Customer> customers = IntStream.range(0, CUSTOMERS)
                .mapToObj(i -> new Customer("customer " + (100 + i), BigDecimal.valueOf(500 + i)))
                .toList();
        customers.forEach(session::persist);
        return customers.stream().map(customer -> customer.id).toList();
    }

    private void buy(long id, String sku, int quantity) {
        sessions.inTransaction(
                session -> session.find(Customer.class, id).buy(session.find(Product.class, sku), quantity));
    }

    private void give(long giverId, long takerId) {
        sessions.inTransaction(session -> {
            Customer giver = session.find(Customer.class, giverId, LockModeType.PESSIMISTIC_WRITE);
            Customer taker = session.find(Customer.class, takerId, LockModeType.PESSIMISTIC_WRITE);
            giver.credit = giver.credit.subtract(BigDecimal.ONE);
            taker.credit = taker.credit.add(BigDecimal.ONE);
        });
    }

    private void makeMistakes(long id) {
        try {
            buy(id, "pot", 1000);
        } catch (ConstraintViolationException e) {
            System.out.println("too dear: " + e.getSQLState());
        }
        try {
            sessions.inTransaction(session -> {
                session.find(Customer.class, id).name = "out of date";
                buy(id, "tea", 1);
            });
        } catch (OptimisticLockException e) {
            System.out.println("changed meanwhile");
        }
    }

    private void closeTheDay(Session session) {
        int shipped = session.createMutationQuery("update Purchase set status = :status where product.price < 10")
                .setParameter("status", Purchase.Status.SHIPPED)
                .executeUpdate();
        System.out.println("shipped: " + shipped);
        for (Customer customer : session.createSelectionQuery(
                        "from Customer c left join fetch c.purchases order by c.name", Customer.class)
                .list()) {
            customer.credit = customer.credit.add(BigDecimal.TEN);
            customer.purchases.removeIf(purchase -> purchase.status == Purchase.Status.OPEN && purchase.quantity > 1);
            if (customer.name.endsWith("6")) {
                session.remove(customer);
            }
        }
    }

    private void report(Session session) {
        for (String query : List.of(
                "select count(*), sum(credit), max(version) from Customer",
                "select product.sku, status, sum(quantity * product.price), count(distinct customer) from Purchase"
                        + " group by product.sku, status order by 1, 2",
                "select name, credit, size(purchases) from Customer order by credit, name limit 5 offset 2",
                "select c.name, c.version from Customer c where exists (from Purchase p where p.customer = c"
                        + " and p.product.sku = 'pot') and c.credit < (select avg(credit) from Customer) order by 1")) {
            session.createSelectionQuery(query, Object[].class)
                    .list()
                    .forEach(row -> System.out.println(Arrays.toString(row)));
        }
    }
}
