package io.shardwright.router.interleavings;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import com.google.common.base.Stopwatch;
import com.google.common.collect.SetMultimap;
import com.google.common.collect.TreeMultimap;
import io.shardwright.cluster.testing.Dice;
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
        List<String> statements = new ArrayList<>();
        if (written.stream().map(Visibility::table).distinct().count() == 1 && own.chance(70)) {
            statements.add(insert(own, written, tx));
        } else {
            written.forEach(spot -> statements.add(insert(own, List.of(spot), tx)));
        }
        if (notify) {
            statements.add(own.pick("NOTIFY marks, '%d'", "SELECT pg_notify('marks', '%d')")
                    .formatted(tx));
        }
        if (statements.size() > 1 || own.chance(20)) {
            statements.add(0, own.chance(80) ? READ_COMMITTED : REPEATABLE_READ);
            statements.add(own.chance(90) ? "COMMIT" : "ROLLBACK");
        }
        String last = statements.remove(statements.size() - 1);
        attempt(client, () -> {
            statements.forEach(client::run);
            if (last.equals("ROLLBACK")) {
                client.run(last);
                return;
            }
            history.committing(tx, new TreeSet<>(written));
            client.run(last);
            history.acknowledged(tx);
            if (notify) {
                announced.add(tx);
            }
        });
    }

    /** In some of these forms a router cannot read the keys from the text. */
    private static String insert(Dice own, List<Integer> inOneTable, int tx) {
        int first = inOneTable.get(0);
        String table = table(first);
        String values =
                inOneTable.stream().map(spot -> "(" + spot + ", " + tx + ")").collect(joining(", "));
        return switch (own.below(8)) {
            case 0 -> "INSERT INTO " + table + " SELECT spot + 0, " + tx + " FROM unnest(ARRAY" + inOneTable + ") spot";
            case 1 ->
                "COPY " + table + " FROM STDIN\n"
                        + inOneTable.stream()
                                .map(spot -> spot + "\t" + tx + "\n")
                                .collect(joining());
            case 2 ->
                first < HOME && inOneTable.size() == 1
                        ? "SELECT mark" + values
                        : "WITH made AS (INSERT INTO " + table + " VALUES " + values
                                + " RETURNING 1) SELECT count(*) FROM made";
            default -> "INSERT INTO " + table + " VALUES " + values;
        };
    }

    private void read(Client client) {
        Dice own = client.dice();
        List<Integer> chosen = several(own);
        if (percentOnSeveral > 0 && own.chance(50)) {
            chosen.forEach(spot -> readOne(client, spot));
        } else if (own.chance(25)) {
            snapshot(
                    client,
                    spots.stream().filter(spot -> spot < HOME).toList(),
                    List.of(own.pick(
                            "SELECT spot, tx FROM marks",
                            "SELECT spot, tx FROM marks ORDER BY tx LIMIT 1000",
                            "SELECT DISTINCT spot + 0, tx FROM marks",
                            "COPY marks TO STDOUT")));
        } else {
            String union = union(chosen);
            List<String> oneByOne = new ArrayList<>(List.of(REPEATABLE_READ));
            chosen.forEach(spot -> oneByOne.add(select(spot)));
            oneByOne.add("COMMIT");
            snapshot(
                    client,
                    chosen,
                    own.pick(List.of(
                            List.of(union),
                            List.of("SELECT spot, tx FROM all_marks WHERE spot = ANY (ARRAY" + chosen + ")"),
                            List.of("INSERT INTO copies " + union + " RETURNING spot, tx"),
                            List.of(
                                    READ_COMMITTED,
                                    "DECLARE part CURSOR FOR " + union,
                                    "FETCH 1 FROM part",
                                    "FETCH ALL FROM part",
                                    "COMMIT"),
                            oneByOne)));
        }
    }

    private void readOne(Client client, int spot) {
        String query = select(spot);
        snapshot(
                client,
                List.of(spot),
                client.dice()
                        .pick(List.of(
                                List.of(query),
                                List.of(query),
                                List.of(spot < HOME ? "SELECT * FROM marks_at(" + spot + ")" : query),
                                List.of("COPY (" + query + ") TO STDOUT"),
                                List.of("INSERT INTO copies " + query + " RETURNING spot, tx"))));
    }

    private static String select(int spot) {
        return "SELECT spot, tx FROM " + table(spot) + " WHERE spot = " + spot;
    }

    private static String union(List<Integer> read) {
        return read.stream().map(Visibility::select).collect(joining(" UNION ALL "));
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
                history.announced(tx).forEach(spot -> readOne(client, spot));
            }
        }
        client.run("DISCARD ALL");
    }

    @Override
    public void audit(Client auditor) {
        snapshot(auditor, spots, List.of(union(spots)));
        history.check();
    }
}
