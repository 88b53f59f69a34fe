package io.shardwright.app.rehearsal;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import io.shardwright.advisor.advice.Prediction;
import io.shardwright.advisor.workload.QueryPattern;
import io.shardwright.app.rehearsal.RehearsalReport.Figure;
import io.shardwright.core.error.SqlState;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.postgresql.util.ServerErrorMessage;

/** Adds up a replay's results, and sets them beside the prediction. */
final class Tally {
    private static final String REFUSED = SqlState.FEATURE_NOT_SUPPORTED.code();

    private record Trouble(String text, String state) {}

    /** By weight, of the statements that reached any node. */
    private static final class Reach {
        double all;
        double single;
        double helped;

        void add(Visits.Seen seen, double weight) {
            all += weight;
            single += seen.nodes().size() == 1 ? weight : 0;
            helped += seen.helped() ? weight : 0;
        }

        double share(double part) {
            return all == 0 ? 0 : part / all;
        }
    }

    private final Reach overall = new Reach();
    private final Map<String, Reach> patterns = new HashMap<>();
    private final Map<String, Double> load = new HashMap<>();
    private final Multiset<String> tried = HashMultiset.create();
    private final Multiset<Trouble> troubles = HashMultiset.create();
    private final Map<Trouble, SQLException> examples = new LinkedHashMap<>();

    void add(Replay.Result result, double weight) {
        tried.add(result.statement().shown());
        result.failure().ifPresent(failure -> {
            Trouble trouble = new Trouble(result.statement().shown(), String.valueOf(failure.getSQLState()));
            troubles.add(trouble);
            examples.putIfAbsent(trouble, failure);
        });
        Optional<QueryPattern> pattern = result.statement().pattern();
        if (pattern.isPresent() && !result.seen().nodes().isEmpty()) {
            overall.add(result.seen(), weight);
            patterns.computeIfAbsent(pattern.get().text(), text -> new Reach()).add(result.seen(), weight);
            result.seen().nodes().forEach(node -> load.merge(node, weight, Double::sum));
        }
    }

    /** @param rows on each node, the home node first */
    RehearsalReport beside(Prediction prediction, Map<String, Double> rows, List<String> notes) {
        List<RehearsalReport.Node> nodes = new ArrayList<>();
        for (String node : rows.keySet()) {
            int index = nodes.size();
            nodes.add(new RehearsalReport.Node(
                    node,
                    new Figure(prediction.forecast().nodes().get(index).rows(), share(node, rows)),
                    new Figure(prediction.statements().get(index), share(node, load))));
        }
        Figure single = new Figure(prediction.forecast().reach().single(), overall.share(overall.single));
        List<RehearsalReport.Pattern> compared = new ArrayList<>();
        prediction.forecast().patterns().forEach(predicted -> {
            Reach seen = patterns.get(predicted.text());
            if (seen != null) {
                compared.add(new RehearsalReport.Pattern(
                        predicted.text(),
                        predicted.share(),
                        new Figure(predicted.reach().single(), seen.share(seen.single))));
            }
        });
        return new RehearsalReport(
                nodes,
                single,
                nodes.stream()
                        .flatMap(node -> Stream.of(node.rows(), node.load(), single))
                        .mapToDouble(Figure::gap)
                        .max()
                        .orElseThrow(),
                overall.share(overall.helped),
                tried.size(),
                compared,
                problems(REFUSED::equals),
                problems(state -> !state.equals(REFUSED)),
                notes);
    }

    private static double share(String node, Map<String, Double> amounts) {
        double total =
                amounts.values().stream().mapToDouble(Double::doubleValue).sum();
        return total == 0 ? 0 : amounts.getOrDefault(node, 0.0) / total;
    }

    private List<RehearsalReport.Problem> problems(Predicate<String> state) {
        List<RehearsalReport.Problem> problems = new ArrayList<>();
        examples.forEach((trouble, failure) -> {
            if (state.test(trouble.state)) {
                problems.add(new RehearsalReport.Problem(
                        trouble.text,
                        trouble.state,
                        Database.reason(failure),
                        Database.said(failure).map(ServerErrorMessage::getHint).orElse(null),
                        troubles.count(trouble),
                        tried.count(trouble.text)));
            }
        });
        return problems;
    }
}
