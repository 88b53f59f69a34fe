package io.shardwright.sql.planner.rewrite;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.plan.Arguments;
import io.shardwright.sql.plan.Combine;
import io.shardwright.sql.plan.Plan;
import io.shardwright.sql.plan.Step;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.PlanBuilder;
import io.shardwright.sql.planner.analysis.RowAddresses;
import io.shardwright.sql.planner.analysis.RowRights;
import io.shardwright.sql.planner.read.MovedRowsCheck;
import io.shardwright.sql.planner.read.QueryPlanner;
import io.shardwright.sql.planner.write.CarriedValues;
import io.shardwright.sql.planner.write.ReadAhead;
import io.shardwright.sql.planner.write.SplitWritingCommonTables;
import io.shardwright.sql.planner.write.WritePlanner;
import io.shardwright.sql.prune.PlanningContext;
import io.shardwright.sql.syntax.Statement;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The making of one plan. Every rewrite splices text, and the parts that it cuts out are statements in their own right,
 * which come back here to be planned into the same {@link PlanBuilder}.
 */
public final class Planning {
    /** Each round unfolds one level of views or functions. */
    private static final int MOST_ROUNDS = 40;

    private static final int MOST_UNFOLDED_CHARACTERS = 200_000;

    /** The rewrites that every statement gets, until none applies. */
    private static final List<Function<Analysis, Optional<String>>> PREPARATIONS = List.of(
            SpellOutTables::apply,
            SpellOutDefaults::apply,
            Unfolding::ofWhatNoNodeCanRun,
            PinClock::apply,
            JoinAddressesOnKeys::apply);

    public final PlanBuilder draft = new PlanBuilder();

    /** The targets of the writes that have been planned. */
    public final Set<Table> written = new HashSet<>();

    private final PlanningContext context;
    private final Arguments arguments;

    private final Map<TableName, RowRights> rights;
    private final Set<RowRights.Question> questions = new LinkedHashSet<>();
    private @Nullable ShardwrightException refusal;

    public Planning(PlanningContext context, Arguments arguments) {
        this(context, arguments, Map.of());
    }

    /** @param rights those that are known; the role is taken to have all others */
    Planning(PlanningContext context, Arguments arguments, Map<TableName, RowRights> rights) {
        this.rights = rights;
        this.context = context;
        this.arguments = arguments;
    }

    public Planning again(Map<TableName, RowRights> known) {
        return new Planning(context, arguments, known);
    }

    public RowRights rights(Table named, Table base, String node) {
        questions.add(new RowRights.Question(named, base, node));
        return rights.getOrDefault(named.name(), RowRights.ALL);
    }

    /** Notes a refusal that other rights than the assumed ones may lift. */
    public void refuseOnceRightsAreKnown(ShardwrightException cause) {
        refusal = cause;
    }

    /** Throws that refusal, if there is one. */
    public Plan.Steps confirm(Plan.Steps plan) {
        if (refusal != null) {
            throw refusal;
        }
        return plan;
    }

    /** The tables whose rights the plan has relied on. */
    public List<RowRights.Question> questions() {
        return List.copyOf(questions);
    }

    public Analysis analyse(String sql) {
        return Analysis.of(sql, context, arguments);
    }

    public Analysis prepare(String sql) {
        Analysis analysis = analyse(sql);
        for (int round = 0; ; round++) {
            Analysis current = analysis;
            Optional<String> next = PREPARATIONS.stream()
                    .map(rewrite -> rewrite.apply(current))
                    .flatMap(Optional::stream)
                    .findFirst();
            if (next.isEmpty()) {
                break;
            }
            checkGrowth(round, sql, next.get());
            analysis = analyse(next.get());
        }
        Optional<ShardwrightException> obstacle = analysis.needs().obstacle();
        if (obstacle.isPresent()) {
            throw obstacle.get();
        }
        return analysis;
    }

    private static void checkGrowth(int round, String before, String after) {
        if (round > MOST_ROUNDS
                || (round > PREPARATIONS.size() && after.length() > 20L * before.length() + MOST_UNFOLDED_CHARACTERS)) {
            throw new ShardwrightException(
                    SqlState.FEATURE_NOT_SUPPORTED,
                    "The statement's views and functions use sharded tables, and are recursive or nested too deeply.",
                    "Write their queries in the statement itself.");
        }
    }

    /** The plan that gives a prepared statement's answer. */
    public Plan.Steps finish(Analysis analysis) {
        plan(analysis, true);
        return draft.finish(this::schedule);
    }

    /** A query that reads tables gets the statement's snapshot, and one that locks runs on one node after another. */
    private PlanBuilder.Pending schedule(PlanBuilder.Pending step) {
        if (step.turns() == Step.Turns.BACK_OFF) {
            // It may have to run again, which a portal cannot.
            return step;
        }
        Analysis query = analyse(step.anySql());
        boolean locks = query.bindings.blocks().stream()
                .anyMatch(block -> !block.locking().isEmpty());
        PlanBuilder.Pending result = step.access() == Step.Access.READ ? step : step.taking(Step.Turns.BY_NODE);
        // A function that writes takes snapshots of its own.
        boolean shares = step.access() == Step.Access.READ
                ? query.needs().readsTables()
                : locks || query.bindings.sources().stream().anyMatch(source -> source.kind() == Source.Kind.TABLE);
        if (shares || !(step.combine() instanceof Combine.Merge)) {
            result = result.inSnapshot();
        }
        return locks && step.movedRows().isEmpty() ? result.watching(MovedRowsCheck.of(query)) : result;
    }

    /** Plans a part of a statement, and gives the step that has its rows. */
    public int part(String sql) {
        return plan(prepare(sql), false);
    }

    /** @param last whether its rows are the client's answer */
    public int plan(Analysis prepared, boolean last) {
        Analysis analysis = prepared;
        int size = draft.size();
        for (int round = 0; ; round++) {
            try {
                return attempt(analysis, last);
            } catch (Unfolding.Restart restart) {
                checkGrowth(round, prepared.text, restart.text());
                draft.truncate(size);
                analysis = prepare(restart.text());
            }
        }
    }

    private int attempt(Analysis analysis, boolean last) {
        int step = attemptInPlace(
                CarriedValues.spellOutStars(analysis).map(this::analyse).orElse(analysis), last);
        PlanBuilder.Pending write = draft.get(step);
        // Where a global index has chosen the node, the rows must be those of the lookup's snapshot.
        boolean alone = last
                && draft.size() == 1
                && write.nodes().size() == 1
                && arguments.found().isEmpty();
        if (write.access() != Step.Access.WRITE || alone || writesInWith(analysis.root())) {
            return step;
        }
        return ReadAhead.add(this, draft.remove(step));
    }

    private static boolean writesInWith(Block root) {
        return root.commonTables().stream().anyMatch(table -> table.body().isWrite());
    }

    private int attemptInPlace(Analysis analysis, boolean last) {
        Block root = analysis.root();
        boolean writesInWith = writesInWith(root);
        boolean writes = root.isWrite() || writesInWith || root.core() instanceof Statement.CallProcedure;
        if (writes
                && !draft.hasWrites()
                && analysis.withStepsEverywhere().onlyNode(analysis.needs()).isPresent()) {
            return draft.add(analysis.write("the whole statement", analysis.needs(), root.sql()));
        }
        RowAddresses.check(analysis);
        if (writesInWith) {
            return SplitWritingCommonTables.apply(this, analysis, last);
        } else if (root.isWrite()) {
            return new WritePlanner(this, analysis).plan();
        } else if (writes) {
            throw ShardwrightException.refusal(
                    "No one node can run this CALL: " + analysis.reason(analysis.needs()) + ".",
                    "Give the key as a constant or a parameter.");
        }
        return new QueryPlanner(this, analysis, last).plan();
    }
}
