package com.example.shop;

import com.zaxxer.hikari.HikariDataSource;
import java.util.List;
import org.flywaydb.core.Flyway;
import org.hibernate.SessionFactory;
import org.hibernate.cfg.AvailableSettings;
import org.hibernate.cfg.Configuration;

/**
 * Migrates the database that SHOP_URL, SHOP_USER and SHOP_PASSWORD name, and trades there for a day. With the arguments
 * {@code migrate VERSION} it only migrates, up to that version.
 */
public final class Main {
    private Main() {}

    public static void main(String[] arguments) {
        boolean onlyMigrate = arguments.length == 2 && arguments[0].equals("migrate");
        try (HikariDataSource pool = new HikariDataSource()) {
            pool.setJdbcUrl(System.getenv("SHOP_URL"));
            pool.setUsername(System.getenv("SHOP_USER"));
            pool.setPassword(System.getenv("SHOP_PASSWORD"));
            pool.setMaximumPoolSize(4);

            Flyway.configure()
                    .dataSource(pool)
                    .target(onlyMigrate ? arguments[1] : "latest")
                    .load()
                    .migrate();
            if (onlyMigrate) {
                return;
            }

            Configuration hibernate = new Configuration()
                    .setProperty(AvailableSettings.HBM2DDL_AUTO, "validate")
                    .setProperty(AvailableSettings.STATEMENT_BATCH_SIZE, 50)
                    .setProperty(AvailableSettings.ORDER_UPDATES, true);
            hibernate.getProperties().put(AvailableSettings.JAKARTA_NON_JTA_DATASOURCE, pool);
            List.of(Customer.class, Product.class, Purchase.class).forEach(hibernate::addAnnotatedClass);
            try (SessionFactory sessions = hibernate.buildSessionFactory()) {
                new TradingDay(sessions).run();
            }
        }
    }
}
