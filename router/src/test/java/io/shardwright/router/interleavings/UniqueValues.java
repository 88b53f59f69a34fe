package io.shardwright.router.interleavings;

import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentLinkedQueue;

/** Clients insert the same few values of a unique key under different shops. The sequence gives those ids too. */
final class UniqueValues extends Race {
    private static final String DUPLICATE = "23505";

    /** @param value the expression for the value that a number stands for */
    private record Key(String table, String column, String value) {}

    private static final Key ID = new Key("tickets", "id", "%d");
    private static final List<Key> KEYS = List.of(
            ID,
            ID,
            new Key("tickets", "code", "'%d'"),
            new Key("payments", "id", "'00000000-0000-0000-0000-00000000000%d'"));

    private final Key key;
    private final Queue<String> inserted = new ConcurrentLinkedQueue<>();

    UniqueValues(Run run) {
        super(run);
        key = dice.pick(KEYS);
    }

    @Override
    public String setUp() {
        return "DELETE FROM " + key.table + "; SELECT setval('tickets_id_seq', 1, false)";
    }

    @Override
    void work(Client client) {
        for (int round = 1; round <= 3; round++) {
            int shop = client.dice().pick(Testbed.SHOPS);
            boolean generated = key.equals(ID) && client.dice().chance(40);
            String insert = "INSERT INTO %s (shop, %s) VALUES (?, %s) RETURNING %2$s"
                    .formatted(key.table, key.column, generated ? "DEFAULT" : key.value.formatted(round));
            List<String> value = new ArrayList<>();
            Runnable statement = () -> value.addAll(client.run(insert, shop).rows());
            if (anyhow(client, statement, DUPLICATE)) {
                inserted.addAll(value);
            }
        }
    }

    @Override
    public void audit(Client auditor) {
        List<String> acknowledged = inserted.stream().sorted().toList();
        Invariant.UNIQUE_KEYS.requireEqual(
                List.copyOf(new TreeSet<>(acknowledged)), acknowledged, "the list of inserted values");
        Invariant.NO_LOST_UPDATE.requireEqual(
                acknowledged,
                auditor.run("SELECT " + key.column + " FROM " + key.table).rows(),
                "the list of stored values");
    }
}
