package io.shardwright.advisor.search;

import io.shardwright.advisor.advice.Words;
import io.shardwright.advisor.judge.KeyJudge;
import io.shardwright.advisor.profile.TableProfile;
import io.shardwright.advisor.search.ForeignKeys.Link;
import io.shardwright.advisor.simulation.Role;
import io.shardwright.advisor.simulation.Role.Sharded;
import io.shardwright.advisor.source.DataTable;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.schema.TableName;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Turns axes, in order of priority, into groups, and copies the tables that their foreign keys need on every node.
 *
 * @param mayChangeSchema whether a design may call for new columns and changed constraints. If not, a table that would
 *     need one stays out of its group, and so does every table that it refers to.
 * @param banned tables that must not be sharded
 * @param copied tables that must be reference tables, for the sake of their unique keys
 */
record GroupBuilder(Problem problem, boolean mayChangeSchema, Set<TableName> banned, List<TableName> copied) {
    CandidateDesign build(List<Axis> axes) {
        CandidateDesign candidate = new CandidateDesign();
        copied.forEach(
                table -> candidate.put(table, Role.Whole.REFERENCE, "one of its unique keys lacks the shard key"));
        copyAncestors(candidate);
        for (Axis axis : axes) {
            if (axis.keys().keySet().stream().anyMatch(table -> isOpen(table, candidate))) {
                form(axis, candidate);
            }
        }
        copyAncestors(candidate);
        return candidate;
    }

    private boolean isOpen(TableName table, CandidateDesign candidate) {
        return candidate.isHome(table) && problem.isWorthSharding(table);
    }

    private void form(Axis axis, CandidateDesign candidate) {
        Map<TableName, ShardKey> members = new LinkedHashMap<>();
        Map<TableName, String> excuses = new LinkedHashMap<>();
        axis.keys().forEach((table, key) -> {
            if (candidate.isHome(table)) {
                objection(problem.profiler.table(table), key)
                        .ifPresentOrElse(excuse -> excuses.put(table, excuse), () -> members.put(table, key));
            }
        });
        if (!mayChangeSchema) {
            dropUnsafeParents(members, excuses);
        }
        if (members.keySet().stream().noneMatch(problem::isWorthSharding)) {
            excuses.entrySet().stream()
                    .filter(excuse -> problem.isWorthSharding(excuse.getKey()))
                    .forEach(excuse -> candidate.excuse(excuse.getKey(), excuse.getValue()));
            return;
        }
        excuses.forEach(candidate::excuse);
        Map.Entry<TableName, ShardKey> first = members.entrySet().iterator().next();
        TableProfile lead = problem.profiler.table(first.getKey());
        List<String> fields = first.getValue().names();
        Role.Group group = KeyJudge.balancedGroup(lead, first.getValue());
        members.forEach((table, key) -> candidate.put(
                table,
                new Sharded(group, key),
                table.equals(lead.name()) ? "its size and traffic" : "it shares its key with " + lead.name()));
        if (!mayChangeSchema) {
            copyAncestors(candidate);
        } else if (fields.size() == 1 && (members.size() > 1 || !lead.isDeclaredUnique(fields))) {
            addHeirs(members.keySet(), group, candidate);
        }
    }

    private Optional<String> objection(TableProfile table, ShardKey key) {
        if (banned.contains(table.name()) || problem.constraints.isUnusable(table, key)) {
            return Optional.of("apply cannot shard it");
        }
        if (mayChangeSchema || problem.constraints.obstacles(table, key).isEmpty()) {
            return Optional.empty();
        }
        return Optional.of(problem.constraints.brokenUniqueKeys(table, key).stream()
                        .findFirst()
                        .map(DataTable.Index::fields)
                        .map(fields -> "its unique key (" + Words.list(fields) + ") lacks ")
                        .orElse("one of its constraints lacks ")
                + Words.list(key.names()));
    }

    /** A table can be sharded only if all rows that refer to it live with it. */
    private void dropUnsafeParents(Map<TableName, ShardKey> members, Map<TableName, String> excuses) {
        Deque<TableName> open = new ArrayDeque<>(members.keySet());
        while (!open.isEmpty()) {
            TableName parent = open.removeFirst();
            ShardKey key = members.get(parent);
            for (Link link : problem.foreignKeys.to(parent)) {
                ShardKey childKey = members.get(link.child());
                if (key != null && (childKey == null || !problem.foreignKeys.holds(link, childKey, key))) {
                    members.remove(parent);
                    excuses.put(
                            parent,
                            childKey == null
                                    ? link.child() + " refers to it, and is not sharded with it"
                                    : "rows of " + link.child() + " refer to it across values of "
                                            + Words.list(key.names()));
                    problem.foreignKeys.from(parent).forEach(above -> open.addLast(above.parent()));
                    break;
                }
            }
        }
    }

    /** Tables that refer to the group but lack its key join it with a new column, filled from their parents. */
    private void addHeirs(Set<TableName> members, Role.Group group, CandidateDesign candidate) {
        Deque<TableName> open = new ArrayDeque<>(members);
        while (!open.isEmpty()) {
            TableName parent = open.removeFirst();
            ShardKey.Field field =
                    ((Sharded) candidate.role(parent)).key().fields().get(0);
            for (Link link : problem.foreignKeys.to(parent)) {
                if (candidate.isHome(link.child()) && !banned.contains(link.child())) {
                    ShardKey key =
                            ShardKey.of(new ShardKey.Field(freeName(link.child(), parent, field), field.hashed()));
                    candidate.put(
                            link.child(),
                            new Sharded(group, key, Optional.of(link.key()), List.of()),
                            "it belongs with " + parent + ", and needs the key as a new column");
                    open.addLast(link.child());
                }
            }
        }
    }

    private String freeName(TableName table, TableName parent, ShardKey.Field field) {
        return problem.profiler.table(table).table().field(field.name()).isEmpty()
                ? field.name()
                : parent.name() + "_" + field.name();
    }

    private void copyAncestors(CandidateDesign candidate) {
        problem.foreignKeys.ancestors(candidate.roles().keySet()).forEach((table, child) -> {
            candidate.excuse(table, child + " has a foreign key to it");
            candidate.put(table, Role.Whole.REFERENCE);
        });
    }
}
