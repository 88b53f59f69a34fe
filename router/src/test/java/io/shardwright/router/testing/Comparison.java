package io.shardwright.router.testing;

import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Transcript;
import io.shardwright.cluster.testing.Transcript.Protocol;
import io.shardwright.cluster.testing.Transcript.Reply;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Runs a file of cases, in the format of sql-cases/cases.sql, through a router and on one PostgreSQL. */
public record Comparison(int same, List<String> refused, List<String> wrong) {
    private static final Pattern CASE = Pattern.compile(
            "^-- case: (\\S+)( ordered)?\\n(.*?)(?=^-- case: |\\z)", Pattern.DOTALL | Pattern.MULTILINE);

    /** The system property {@code cases} is a pattern that chooses cases by name. */
    public static Comparison of(PaymentsCluster cluster, Protocol protocol, String cases)
            throws SQLException, IOException {
        return of(cluster, cluster.routed()::connect, protocol, cases);
    }

    /** @param door leads to the cluster */
    public static Comparison of(PaymentsCluster cluster, Transcript.Door door, Protocol protocol, String cases)
            throws SQLException, IOException {
        return of(cluster.plain(), door, protocol, cases);
    }

    public static Comparison of(NodeLogin plain, Transcript.Door door, Protocol protocol, String cases)
            throws SQLException, IOException {
        Pattern chosen = Pattern.compile(System.getProperty("cases", ""));
        int same = 0;
        List<String> refused = new ArrayList<>();
        List<String> wrong = new ArrayList<>();
        for (Matcher next = CASE.matcher(cases); next.find(); ) {
            String name = next.group(1);
            if (!chosen.matcher(name).find()) {
                continue;
            }
            boolean ordered = next.group(2) != null;
            List<Reply> expected = Transcript.of(plain, protocol, next.group(3), ordered);
            List<Reply> actual = Transcript.of(door, protocol, next.group(3), ordered);
            int index = 0;
            while (index < expected.size() && expected.get(index).matches(actual.get(index))) {
                index++;
            }
            if (index == expected.size()) {
                same++;
            } else if (actual.get(index).state().equals("0A000")) {
                refused.add(name + ": " + actual.get(index).message());
            } else {
                wrong.add(name + ", statement " + (index + 1) + ": "
                        + difference(expected.get(index), actual.get(index)));
            }
        }
        return new Comparison(same, refused, wrong);
    }

    private static String difference(Reply expected, Reply actual) {
        if (!expected.state().equals(actual.state())) {
            return "expected " + expected.state() + " " + expected.message() + " but got " + actual.state() + " "
                    + actual.message();
        }
        int line = 0;
        while (line < Math.min(expected.lines().size(), actual.lines().size())
                && expected.lines().get(line).equals(actual.lines().get(line))) {
            line++;
        }
        return "expected " + expected.lines().stream().skip(line).limit(2).toList() + " but got "
                + actual.lines().stream().skip(line).limit(2).toList();
    }
}
