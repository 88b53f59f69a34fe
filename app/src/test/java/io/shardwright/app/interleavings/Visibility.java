package io.shardwright.app.interleavings;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import com.google.common.base.Stopwatch;
import com.google.common.collect.SetMultimap;
import com.google.common.collect.TreeMultimap;
import io.shardwright.app.queries.Dice;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.postgresql.PGNotification;

/**
 * Writers leave marks at a few spots while readers look at one, several or all of them, and {@link History} judges
 * what they saw. A spot is a shard key of either group, an unsharded table or a reference table.
 */
final class Visibility extends Race {
    private static final int HOME = 7;
    private static final int REFERENCE = 8;
    private static final List<Integer> ALL_SPOTS =
            IntStream.rangeClosed(1, 10).boxed().toList();

    private final History history = new History();
    private final Set<Integer> announced = ConcurrentHashMap.newKeySet();
    private final List<Integer> spots;
    private final int percentOnSeveral;
    private final boolean notifies;

    /** @param percentOnSeveral how many of the transactions write to more than one spot */
    Visibility(Run run, int percentOnSeveral, boolean notifies) {
        super(run);
        spots = dice.draw(dice.between(2, 3), dice.chance(50) ? Testbed.SHOPS : ALL_SPOTS);
        this.percentOnSeveral = percentOnSeveral;
        this.notifies = notifies;
    }

    private static String table(int spot) {
        return spot < HOME
                ? "marks"
                : spot == HOME ? "home_marks" : spot == REFERENCE ? "reference_marks" : "file_marks";
    }

    @Override
    public String setUp() {
        if (notifies) {
            run.clients().get(1).run("LISTEN marks");
        }
        return spots.stream()
                        .map(spot -> "DELETE FROM " + table(spot) + "; ")
                        .distinct()
                        .collect(joining()) + "DELETE FROM copies";
    }

    @Override
    void work(Client client) throws SQLException {
        if (client.number() == 0) {
            for (int round = percentOnSeveral == 0 ? 10 : 4; round > 0; round--) {
                write(client, notifies);
            }
        } else if (client.number() == 1 && notifies) {
            listen(client);
        } else if (client.number() == 2) {
            besideTheFirst(() -> {
                read(client);
                write(client, false);
            });
        } else {
            besideTheFirst(() -> read(client));
        }
    }

    private List<Integer> several(Dice own) {
        return own.draw(own.between(2, spots.size()), spots);
    }

    private void write(Client client, boolean notify) {
        Dice own = client.dice();
        List<Integer> written = own.chance(percentOnSeveral) ? several(own) : List.of(own.pick(spots));
        int tx = history.now();
        Runnable inserts = () -> {
            client.run(own.chance(80) ? READ_COMMITTED : REPEATABLE_READ);
            written.forEach(spot -> client.run("INSERT INTO " + table(spot) + " VALUES (?, ?)", spot, tx));
            if (notify) {
                client.run(own.pick("NOTIFY marks, '%d'", "SELECT pg_notify('marks', '%d')")
                        .formatted(tx));
            }
        };
        boolean oneStatement =
                !notify && written.stream().map(Visibility::table).distinct().count() == 1 && own.chance(75);
        attempt(client, () -> {
            String last = "COMMIT";
            if (oneStatement) {
                last = "INSERT INTO " + table(written.get(0)) + " VALUES "
                        + written.stream()
                                .map(spot -> "(" + spot + ", " + tx + ")")
                                .collect(joining(", "));
            } else {
                inserts.run();
                if (own.chance(10)) {
                    client.run("ROLLBACK");
                    return;
                }
            }
            history.committing(tx, new TreeSet<>(written));
            client.run(last);
            history.acknowledged(tx);
            if (notify) {
                announced.add(tx);
            }
        });
    }

    private void read(Client client) {
        Dice own = client.dice();
        List<Integer> chosen = several(own);
        String union = chosen.stream().map(Visibility::select).collect(joining(" UNION ALL "));
        List<Integer> sharded = spots.stream().filter(spot -> spot < HOME).toList();
        switch (own.below(percentOnSeveral == 0 ? 4 : 7)) {
            case 0 -> snapshot(client, chosen, List.of(union));
            case 1 ->
                snapshot(
                        client,
                        sharded,
                        List.of(own.pick(
                                "SELECT spot, tx FROM marks",
                                "SELECT spot, tx FROM marks ORDER BY tx LIMIT 1000",
                                "SELECT DISTINCT spot + 0, tx FROM marks")));
            case 2 -> snapshot(client, chosen, List.of("INSERT INTO copies " + union + " RETURNING spot, tx"));
            case 3 -> {
                List<String> statements = new ArrayList<>(List.of(REPEATABLE_READ));
                chosen.forEach(spot -> statements.add(select(spot)));
                statements.add("COMMIT");
                snapshot(client, chosen, statements);
            }
            default -> chosen.forEach(spot -> snapshot(client, List.of(spot), List.of(select(spot))));
        }
    }

    private static String select(int spot) {
        return "SELECT spot, tx FROM " + table(spot) + " WHERE spot = " + spot;
    }

    /** @param statements together they read the spots in one snapshot */
    private void snapshot(Client client, List<Integer> read, List<String> statements) {
        SetMultimap<Integer, Integer> seen = TreeMultimap.create();
        int began = history.now();
        attempt(client, () -> {
            for (String statement : statements) {
                for (String row : client.run(statement).rows()) {
                    List<Integer> values = Splitter.on('|')
                            .splitToStream(row)
                            .map(Integer::valueOf)
                            .toList();
                    if (read.contains(values.get(0))) {
                        Invariant.SAME_ANSWER.require(
                                seen.put(values.get(1), values.get(0)), "the row " + row + " came twice");
                    }
                }
            }
            history.read(new TreeSet<>(read), began, seen);
        });
    }

    /** Looks at once for the rows of each transaction that it hears of. */
    private void listen(Client client) throws SQLException {
        Set<Integer> heard = new HashSet<>();
        Stopwatch listening = Stopwatch.createStarted();
        while (!firstHasFinished() || !heard.containsAll(announced)) {
            Invariant.NOTIFIED.require(
                    listening.elapsed().toSeconds() < Run.PATIENCE_SECONDS - 5,
                    "it heard " + heard + " of " + announced);
            for (PGNotification notification : client.driver().getNotifications(2)) {
                int tx = Integer.parseInt(notification.getParameter());
                client.note("hears of " + tx);
                heard.add(tx);
                history.announced(tx).forEach(spot -> snapshot(client, List.of(spot), List.of(select(spot))));
            }
        }
        client.run("DISCARD ALL");
    }

    @Override
    public void audit(Client auditor) {
        snapshot(auditor, spots, List.of(spots.stream().map(Visibility::select).collect(joining(" UNION ALL "))));
        history.check();
    }
}
