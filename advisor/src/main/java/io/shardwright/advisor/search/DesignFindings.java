package io.shardwright.advisor.search;

import static io.shardwright.advisor.advice.Finding.Severity.NOTE;
import static io.shardwright.advisor.advice.Finding.Severity.OBSTACLE;
import static io.shardwright.advisor.advice.Finding.Severity.WARNING;
import static io.shardwright.advisor.advice.Words.count;
import static io.shardwright.advisor.advice.Words.percent;
import static io.shardwright.core.text.Quoting.identifier;
import static io.shardwright.sql.design.DesignFinding.Kind.MISSING_COLUMN;
import static io.shardwright.sql.design.DesignFinding.Kind.UNIQUE_KEY;
import static java.util.stream.Collectors.joining;

import io.shardwright.advisor.advice.Candidate;
import io.shardwright.advisor.advice.Finding;
import io.shardwright.advisor.advice.Finding.Kind;
import io.shardwright.advisor.advice.Forecast;
import io.shardwright.advisor.advice.Words;
import io.shardwright.advisor.judge.Constraints;
import io.shardwright.advisor.judge.TrafficFindings;
import io.shardwright.advisor.search.ForeignKeys.Link;
import io.shardwright.advisor.simulation.Query;
import io.shardwright.advisor.simulation.Role;
import io.shardwright.advisor.simulation.Role.Sharded;
import io.shardwright.advisor.simulation.Use;
import io.shardwright.core.design.Design;
import io.shardwright.core.design.IndexDesign;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.TableName;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Puts into words what stands in the way of a design, and where it falls short. */
record DesignFindings(Problem problem, CandidateDesign candidate, Design design, Forecast forecast) {
    /** What the judgement of a table's key says that also holds within a design. */
    private static final Set<Kind> OF_THE_KEY = EnumSet.of(
            Kind.FEW_VALUES,
            Kind.JUMBO,
            Kind.MISSING_VALUES,
            Kind.HASH_COLLISIONS,
            Kind.INSERT_HOT_SPOT,
            Kind.MUTABLE,
            Kind.HOT_KEY);

    private static final double NOTABLE = 0.05;

    List<Finding> all(Map<TableName, List<Candidate>> candidates) {
        List<Finding> findings = new ArrayList<>();
        candidate.sharded().forEach((table, role) -> {
            if (role.inheritedThrough().isPresent()) {
                findings.add(missingColumn(table, role, role.inheritedThrough().get()));
            } else {
                problem.constraints.obstacles(problem.profiler.table(table), role.key()).stream()
                        .filter(finding -> finding.kind() != Kind.UNIQUE_CONSTRAINT || !keepsUniqueKeys(table))
                        .forEach(findings::add);
            }
            problem.foreignKeys
                    .from(table)
                    .forEach(link -> crossNodeKey(link, role).ifPresent(findings::add));
            findings.addAll(ofKey(table, role, candidates.getOrDefault(table, List.of()), findings));
        });
        findings.addAll(otherObstacles());
        findings.addAll(new LocalRoutines(problem, candidate).findings(design));
        scatter().ifPresent(findings::add);
        findings.addAll(largeCopies());
        crossNodeJoins().ifPresent(findings::add);
        TrafficFindings.spanning(forecast).ifPresent(findings::add);
        referenceWrites().ifPresent(findings::add);
        design.indexes().stream().map(this::index).forEach(findings::add);
        return findings.stream()
                .distinct()
                .sorted(Comparator.comparing(Finding::severity))
                .toList();
    }

    /** Tables of one group share their values, so only its largest speaks of their number and sizes. */
    private List<Finding> ofKey(TableName table, Sharded role, List<Candidate> candidates, List<Finding> earlier) {
        return candidates.stream()
                .filter(judged -> judged.key().equals(role.key()))
                .flatMap(judged -> judged.findings().stream())
                .filter(finding -> OF_THE_KEY.contains(finding.kind()) && finding.severity() == WARNING)
                .filter(finding -> table.equals(role.group().lead())
                        || finding.kind() == Kind.MUTABLE
                        || (finding.kind() == Kind.HOT_KEY
                                && earlier.stream().noneMatch(other -> other.kind() == Kind.HOT_KEY)))
                .map(finding ->
                        new Finding(finding.kind(), WARNING, table + ": " + finding.message(), remedy(finding, role)))
                .toList();
    }

    /** A longer key would take a table out of its group. */
    private String remedy(Finding finding, Sharded role) {
        boolean shared = candidate.sharded().values().stream()
                        .filter(other -> other.group().equals(role.group()))
                        .count()
                > 1;
        if (shared && finding.kind() == Kind.FEW_VALUES) {
            return "Keep the nodes to a number that divides them evenly.";
        }
        return shared && finding.kind() == Kind.JUMBO
                ? "Give that tenant a node of its own, or salt its key."
                : finding.remedy();
    }

    private Finding missingColumn(TableName table, Sharded role, ForeignKey key) {
        return new Finding(
                Kind.MISSING_COLUMN,
                OBSTACLE,
                "%s (%s) belongs with %s, but has no column %s."
                        .formatted(
                                table,
                                count(problem.profiler.table(table).rows(), "row"),
                                key.target(),
                                role.firstField()),
                "Add it, fill it from %s through %s, and name it in that table's statements and unique keys."
                        .formatted(key.target(), Words.list(key.columns())));
    }

    private Optional<Finding> crossNodeKey(Link link, Sharded child) {
        if (!(candidate.role(link.parent()) instanceof Sharded parent)) {
            return Optional.empty();
        }
        boolean together = child.group().equals(parent.group());
        boolean unknowable = child.inheritsKey() || parent.inheritsKey();
        if (together && (unknowable || problem.foreignKeys.holds(link, child.key(), parent.key()))) {
            return Optional.empty();
        }
        String subject = "%s (%s)".formatted(link.child(), Words.list(link.key().columns()));
        String cost = "It is enforced across nodes, so writes may reach more of them, and joins on it gather rows.";
        if (!together || !problem.foreignKeys.pointsAtId(link, child.key(), parent.key())) {
            return Optional.of(new Finding(
                    Kind.FOREIGN_KEY,
                    WARNING,
                    "The foreign key from " + subject + " to " + link.parent() + " may point at another node.",
                    cost));
        }
        long strays = problem.foreignKeys.strays(link, child.key(), parent.key());
        String match = IntStream.range(0, link.key().columns().size())
                .mapToObj(index -> "c." + identifier(link.key().columns().get(index)) + " = p."
                        + identifier(link.key().targetColumns().get(index)))
                .collect(joining(" AND "));
        String atLeast = problem.profiler.table(link.child()).table().isSampled() ? "at least " : "";
        String rowsPoint = strays == 1 ? "1 row points" : count(strays, "row") + " point";
        return Optional.of(new Finding(
                Kind.FOREIGN_KEY,
                WARNING,
                "In %s, %s%s at a row of %s with another %s, which would lie on another node."
                        .formatted(subject, atLeast, rowsPoint, link.parent(), parent.firstField()),
                cost
                        + " To see the rows: SELECT c.* FROM %s c JOIN %s p ON %s WHERE c.%s IS DISTINCT FROM p.%s"
                                .formatted(
                                        link.child().sql(),
                                        link.parent().sql(),
                                        match,
                                        identifier(child.firstField()),
                                        identifier(parent.firstField()))));
    }

    /** What only the check of {@code apply} knows, such as triggers. */
    private List<Finding> otherObstacles() {

        return problem.constraints.refusals(design).stream()
                .filter(obstacle -> obstacle.kind() != MISSING_COLUMN)
                .filter(obstacle -> obstacle.kind() != UNIQUE_KEY
                        || obstacle.table().filter(this::keepsUniqueKeys).isEmpty())
                .map(Constraints::translate)
                .toList();
    }

    /** Whether the design's global indexes enforce the table's unique keys that lack its shard key. */
    private boolean keepsUniqueKeys(TableName table) {
        return candidate.role(table) instanceof Sharded role
                && !role.inheritsKey()
                && problem.constraints.indexesKeepUniqueKeys(problem.profiler.table(table), role.key());
    }

    /** Writes of reference tables reach every node too, but have a finding of their own. */
    private Optional<Finding> scatter() {
        Set<String> copying = real(query -> query.uses().stream().anyMatch(this::writesCopy)).stream()
                .map(query -> query.pattern().text())
                .collect(Collectors.toSet());
        return TrafficFindings.scatter(
                forecast.patterns().stream()
                        .filter(pattern -> !copying.contains(pattern.text()))
                        .toList(),
                "Add the key to their conditions where the application knows it; otherwise a local index keeps each node's part cheap.");
    }

    private boolean writesCopy(Use use) {
        return use.writes() && candidate.role(use.table()) == Role.Whole.REFERENCE;
    }

    private List<Finding> largeCopies() {
        double all =
                problem.profiler.tables().stream().mapToLong(problem::bytes).sum();
        return problem.largeCopies(candidate).stream()
                .map(table -> new Finding(
                        Kind.LARGE_REFERENCE,
                        WARNING,
                        "%s has %s of the data, yet is copied to every node: %s."
                                .formatted(
                                        table.name(),
                                        percent(problem.bytes(table) / all),
                                        candidate.reason(table.name())),
                        "It must go on fitting one server."))
                .toList();
    }

    private Optional<Finding> crossNodeJoins() {
        List<Query> gathering = real(query -> problem.simulator.gathers(query, candidate::role));
        if (gathering.isEmpty()) {
            return Optional.empty();
        }
        String example = TrafficFindings.example(
                gathering.size(), gathering.get(0).pattern().text());
        return Optional.of(new Finding(
                Kind.CROSS_NODE_JOIN,
                share(gathering) >= NOTABLE ? WARNING : NOTE,
                "%s of the statements use rows that do not live together, which must be gathered (%s)."
                        .formatted(percent(share(gathering)), example),
                "Join on the key as well, where the tables share it."));
    }

    private Optional<Finding> referenceWrites() {

        List<Query> writers = real(query -> query.uses().stream().anyMatch(this::writesCopy));
        List<TableName> tables = writers.stream()
                .flatMap(query -> query.uses().stream())
                .filter(this::writesCopy)
                .map(Use::table)
                .distinct()
                .toList();
        return share(writers) < NOTABLE / 10
                ? Optional.empty()
                : Optional.of(new Finding(
                        Kind.REFERENCE_WRITES,
                        share(writers) >= NOTABLE / 2 ? WARNING : NOTE,
                        "%s of the statements write a reference table (%s), and so every node."
                                .formatted(percent(share(writers)), Words.list(tables)),
                        "More nodes will not speed these up: move the columns that change into a sharded table."));
    }

    private Finding index(IndexDesign index) {
        double share = share(real(query -> query.usesOf(index.table()).stream()
                .anyMatch(use -> !use.inserts() && use.fixedFields().containsAll(index.columns()))));
        return new Finding(
                Kind.GLOBAL_INDEX,
                NOTE,
                "A global index on %s (%s) %sserves %s of the statements."
                        .formatted(
                                index.table(),
                                Words.list(index.columns()),
                                index.unique() ? "keeps the values unique, and " : "",
                                percent(share)),
                "Apply builds it. Each insert and delete then writes to a second node.");
    }

    private List<Query> real(Predicate<Query> test) {
        return problem.demand.queries().stream()
                .filter(query -> !query.assumed() && test.test(query))
                .toList();
    }

    private double share(List<Query> queries) {
        return queries.isEmpty() ? 0 : Query.totalWeight(queries) / Query.totalWeight(problem.demand.counted());
    }
}
