package io.shardwright.sql.planner.write;

import static java.util.stream.Collectors.joining;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.Trigger;
import io.shardwright.core.schema.UniqueIndex;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Insertion;
import io.shardwright.sql.bind.Joined;
import io.shardwright.sql.bind.Markers;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.bind.WriteTarget;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.plan.Combine;
import io.shardwright.sql.plan.Step;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.planner.analysis.PlanBuilder;
import io.shardwright.sql.planner.analysis.Planning;
import io.shardwright.sql.planner.analysis.RowRights;
import io.shardwright.sql.planner.read.MovedRowsCheck;
import io.shardwright.sql.route.Needs;
import io.shardwright.sql.syntax.Clause;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.FromItem;
import io.shardwright.sql.syntax.Span;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Moves all that a write reads into queries, since only a query can take its snapshot at one moment and run at another.
 * Their rows stay on the nodes. The query of an UPDATE or DELETE locks the target's rows, and so follows their updates and
 * checks the conditions again, as the write would have.
 *
 * <pre>
 * UPDATE t SET a = t.a + u.b FROM u WHERE u.k = t.k
 *
 * 1: SELECT t.tableoid, t.ctid, t.a + u.b FROM t, u WHERE u.k = t.k FOR NO KEY UPDATE OF t
 *    UPDATE t SET a = r.c3 FROM {1} AS r (c1, c2, c3) WHERE t.tableoid = r.c1 AND t.ctid = r.c2
 * </pre>
 */
public final class ReadAhead {
    private final Planning planning;
    private final PlanBuilder.Pending pending;
    private final Analysis analysis;
    private final Block write;
    private final WriteTarget target;
    private final Edits edits;
    private final String name;

    private ReadAhead(Planning planning, PlanBuilder.Pending pending, Analysis analysis, WriteTarget target) {
        this.planning = planning;
        this.pending = pending;
        this.analysis = analysis;
        this.write = analysis.root();
        this.target = target;
        this.edits = new Edits(analysis.text);
        this.name = Quoting.identifier(write.target().name());
    }

    /** Adds a write that shares its snapshot with other nodes or other steps, after the queries that read for it. */
    public static int add(Planning planning, PlanBuilder.Pending pending) {
        Analysis analysis = planning.analyse(pending.anySql());
        WriteTarget target = WriteTarget.of(analysis.root()).orElse(null);
        if (target == null) {
            return planning.builder.add(pending);
        }
        ReadAhead ahead = new ReadAhead(planning, pending, analysis, target);
        PlanBuilder.Pending step = ahead.rewritten();
        if (SubqueriesOnDemand.mayApply(analysis) && ahead.isWrittenDirectly()) {
            step = SubqueriesOnDemand.apply(planning, step);
        }
        planning.written.add(target.table());
        return planning.builder.add(step);
    }

    /** Rules, foreign tables and the triggers of views do the writing in statements of their own. */
    private boolean isWrittenDirectly() {
        return target.table().isTable() && !target.table().hasRules();
    }

    private RowRights rights() {
        return planning.rights(
                write.target().table(), target.table(), pending.nodes().get(0));
    }

    private PlanBuilder.Pending rewritten() {
        if (write.core() instanceof Dml.Insert insert) {
            PlanBuilder.Pending step = keepSource(insert) ? edited(write.span()) : pending;
            return step.taking(insert.onConflict() == null ? Step.Turns.BY_NODE : Step.Turns.BACK_OFF);
        }
        PlanBuilder.Pending asItIs =
                pending.taking(Step.Turns.BY_NODE).watching(MovedRowsCheck.ofAny(analysis, target.table()));
        if (!isWrittenDirectly() || !rights().needed()) {
            return asItIs;
        }
        RowRights rights = rights();
        int size = planning.builder.size();
        boolean seesItsRows = rights.identifies()
                && (rights.samePolicies() || !write.target().references().isEmpty());
        Optional<PlanBuilder.Pending> step = !seesItsRows || identity().isEmpty() || isChangedByEarlierCode()
                ? Optional.empty()
                : write.core() instanceof Dml.Merge merge ? merge(merge, rights) : updateOrDelete(rights);
        if (step.isPresent()) {
            return step.get();
        }
        planning.builder.truncate(size);
        if (pending.nodes().size() > 1
                || write.sources().size() > 1
                || !write.subqueries().isEmpty()) {
            planning.refuseOnceRightsAreKnown(ShardwrightException.refusal(
                    "The write to " + write.target().name()
                            + " spans nodes, and its rows cannot be found in one snapshot of them.",
                    "Run it at REPEATABLE READ. Or write to a table, or a view with its primary key, that the role may"
                            + " SELECT and UPDATE, and name the columns of other tables one by one."));
        }
        return asItIs;
    }

    /** One server runs the triggers of a write in WITH after all writes. Here they would change rows that were found already. */
    private boolean isChangedByEarlierCode() {
        Schema schema = analysis.context.schema();
        TableName own = schema.root(target.table()).name();
        return planning.written.stream()
                .flatMap(table -> Stream.of(Trigger.Event.INSERT, Trigger.Event.UPDATE, Trigger.Event.DELETE)
                        .map(event -> CodeAnalysis.of(schema).writing(table, event)))
                .anyMatch(code -> code.isOpaque() || code.writes().contains(own));
    }

    private PlanBuilder.Pending edited(Span span) {
        edits.keepOutputNames(analysis.bindings);
        return pending.running(edits.render(span).strip());
    }

    /** Adds a query whose rows stay on the write's nodes, and gives its marker. */
    private String keep(String purpose, Step.Access access, String query) {
        PlanBuilder.Pending step = PlanBuilder.Pending.of(
                purpose + ", kept on their nodes", access, pending.nodes(), analysis.withPrefix() + query);
        return Markers.rows(
                planning.builder.add(step.combining(new Combine.Keep()).partitionedAs(pending)));
    }

    private String keepRows(Needs needs, String query) {
        return keep("the source's rows", needs.readAccess(), query);
    }

    private boolean keepSource(Dml.Insert insert) {
        Insertion insertion = Insertion.of(write, target).get(0);
        if (write.branches().isEmpty()
                || pending.sqlByNode().values().stream().distinct().count() > 1) {
            return false;
        }
        Needs needs = analysis.partNeeds.of(write.branches().get(0));
        if (!needs.readsTables()) {
            return false;
        }
        String query =
                "SELECT * FROM (" + PartitionInsert.rowsOf(analysis, insertion) + ") AS " + analysis.names.relation();
        edits.replace(
                insert.sourceSpan(), "SELECT * FROM " + keepRows(needs, query) + " AS " + analysis.names.relation());
        return true;
    }

    /** The columns that name one of the target's rows for as long as it is locked. */
    private List<String> identity() {
        if (target.chain().size() == 1) {
            return List.of(name + ".tableoid", name + ".ctid");
        }
        List<String> key = target.table().primaryKey().map(UniqueIndex::columns).orElse(List.of());
        List<String> shown = key.stream()
                .flatMap(column -> target.nameOf(column).stream())
                .map(column -> name + "." + Quoting.identifier(column))
                .toList();
        return shown.size() == key.size() ? shown : List.of();
    }

    /** The target as an item of FROM, where a common table of the same name would hide it. */
    static String targetItem(Analysis analysis) {
        Block write = analysis.root();
        FromItem.TableRef item = ((Dml.Write) write.core()).target();
        boolean hidden = write.commonTables().stream()
                .anyMatch(table ->
                        table.definition().name().simple().equals(item.name().simple()));
        Span name = item.name().span();
        return new Span(item.span().start(), name.start()).of(analysis.text)
                + (hidden ? write.target().table().name().sql() : name.of(analysis.text))
                + new Span(name.end(), item.span().end()).of(analysis.text);
    }

    private String lock(boolean deletes) {
        return (deletes ? " FOR UPDATE OF " : " FOR NO KEY UPDATE OF ") + name;
    }

    private Optional<PlanBuilder.Pending> updateOrDelete(RowRights rights) {
        Dml.Write core = (Dml.Write) write.core();
        Clause<FromItem> from = core instanceof Dml.Update update ? update.from() : ((Dml.Delete) core).using();
        Clause<Expression> where = core instanceof Dml.Update update ? update.where() : ((Dml.Delete) core).where();
        boolean deletes = core instanceof Dml.Delete;
        boolean locks = !deletes || (rights.locks() && rights.samePolicies());
        CarriedValues carried = new CarriedValues(analysis, target, edits);
        List<String> identity = identity().stream().map(carried::add).toList();
        if ((!locks && target.chain().size() > 1)
                || where.item()
                        .filter(condition -> condition.isSpecial("current of"))
                        .isPresent()
                || !carried.fromAssignmentsAndReturning()) {
            return Optional.empty();
        }
        String rows = keep(
                "the rows to " + (deletes ? "delete" : "update"),
                locks ? Step.Access.LOCKING_READ : Step.Access.READ,
                "SELECT " + carried.selectList() + " FROM " + targetItem(analysis)
                        + from.items().stream()
                                .map(item -> ", " + analysis.sql(item))
                                .collect(joining())
                        + (where.isPresent() ? " " + where.span().of(analysis.text) : "")
                        + (locks ? lock(deletes) : ""));
        String same = "(" + String.join(", ", identity()) + ") = (" + String.join(", ", identity) + ")";
        if (!locks) {
            // The second call is for a row that is updated while the DELETE waits for it.
            String place = "shardwright.unchanged_place(" + String.join(", ", identity) + ")";
            same = name + ".tableoid = " + identity.get(0) + " AND " + name + ".ctid = " + place + " AND (" + name
                    + ".ctid = " + place + ") IS TRUE";
        }
        Span clauses = from.span().through(where.span());
        edits.replace(
                clauses,
                (clauses.isEmpty() ? " " : "") + (deletes ? "USING " : "FROM ") + rows + carried.alias() + " WHERE "
                        + same + (clauses.isEmpty() ? " " : ""));
        PlanBuilder.Pending step = edited(carried.leavesSubqueries() ? write.span() : analysis.afterWith());
        return Optional.of(
                locks
                        ? step.taking(target.table().triggers().isEmpty() ? Step.Turns.AT_ONCE : Step.Turns.BY_NODE)
                        : step.taking(Step.Turns.BY_NODE).watching(MovedRowsCheck.ofAny(analysis, target.table())));
    }

    /** The source is read ahead, and a row of the target counts only if it did in the snapshot. */
    private Optional<PlanBuilder.Pending> merge(Dml.Merge merge, RowRights rights) {
        Joined join = (Joined) write.from().get(0);
        String source = analysis.sql(merge.source());
        Needs needs = analysis.partNeeds.of(join.right());
        if (needs.readsTables() || needs.has(Needs.Mark.VOLATILE)) {
            if (!(join.right() instanceof Source named) || named.name().isEmpty()) {
                return Optional.empty();
            }
            source = keepRows(needs, "SELECT * FROM " + source) + " AS " + Quoting.identifier(named.name());
            edits.replace(merge.source().span(), source);
        }
        String on = "(" + analysis.sql(merge.on()) + ")";
        List<Dml.MergeWhen> matched = acting(merge, Dml.Match.MATCHED);
        List<Dml.MergeWhen> unmatched = acting(merge, Dml.Match.NOT_MATCHED_BY_SOURCE);
        if (!(matched.isEmpty() && unmatched.isEmpty()) && !(rights.locks() && rights.samePolicies())) {
            return Optional.empty();
        }
        if (!matched.isEmpty()) {
            String exists = "EXISTS (SELECT FROM " + source + " WHERE " + on;
            String locked = isAmong(
                    "the rows to merge into", exists + " AND " + anyApplies(matched) + ")", lock(deletes(matched)));
            if (matched.stream().anyMatch(when -> !when.condition().isPresent())) {
                edits.replace(merge.on().span(), on + " AND " + locked);
            } else {
                matched.forEach(when -> require(when, locked));
            }
        }
        if (!unmatched.isEmpty()) {
            String locked = isAmong(
                    "the rows that the source lacks",
                    "NOT EXISTS (SELECT FROM " + source + " WHERE " + on + ") AND " + anyApplies(unmatched),
                    lock(deletes(unmatched)));
            unmatched.forEach(when -> require(when, locked));
        }
        return Optional.of(edited(write.span()).taking(Step.Turns.BY_NODE));
    }

    private static List<Dml.MergeWhen> acting(Dml.Merge merge, Dml.Match match) {
        return merge.whens().stream()
                .filter(when -> when.match() == match && when.action() != Dml.MergeAction.NOTHING)
                .toList();
    }

    private static boolean deletes(List<Dml.MergeWhen> whens) {
        return whens.stream().allMatch(when -> when.action() == Dml.MergeAction.DELETE);
    }

    /** A volatile condition is left to the MERGE itself. */
    private String anyApplies(List<Dml.MergeWhen> whens) {
        return whens.stream()
                .map(when -> when.condition()
                        .item()
                        .filter(condition -> !analysis.isVolatile(condition))
                        .map(analysis::sql)
                        .orElse("true"))
                .collect(joining(") OR (", "((", "))"));
    }

    /** Adds a query for the target's rows that meet a condition, and gives the test that a row is one of them. */
    private String isAmong(String purpose, String condition, String lock) {
        String identity = String.join(", ", identity());
        String rows = keep(
                purpose,
                Step.Access.LOCKING_READ,
                "SELECT " + identity + " FROM " + targetItem(analysis) + " WHERE " + condition + lock);
        // A WHEN can name a system column only inside a subquery.
        return identity().stream().collect(joining("), (SELECT ", "(((SELECT ", "))")) + " IN (SELECT * FROM " + rows
                + " AS " + analysis.names.relation() + ")) IS TRUE";
    }

    private void require(Dml.MergeWhen when, String test) {
        edits.replace(
                when.condition().span(),
                " AND " + test
                        + when.condition()
                                .item()
                                .map(own -> " AND (" + analysis.sql(own) + ") ")
                                .orElse(" "));
    }
}
