package io.shardwright.sql.route;

import com.google.common.base.Ascii;
import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Maps;
import com.google.common.collect.Multimaps;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.map.Shard;
import io.shardwright.core.prune.KeyCondition;
import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.locality.StatementTriggers;
import io.shardwright.sql.plan.Arguments;
import io.shardwright.sql.plan.IndexQuery;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.plan.RowId;
import io.shardwright.sql.prune.Constants;
import io.shardwright.sql.prune.KeyedAccess;
import io.shardwright.sql.prune.Literals;
import io.shardwright.sql.prune.Operand;
import io.shardwright.sql.route.Needs.Mark;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Statement;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Where the statements of one shape go. It is immutable, and holds for all values of their literals and parameters. */
public final class Routing {
    private static final Target ANY_NODE = new Target.AnyNode();
    private static final Target NEEDS_PLAN = new Target.NeedsPlan();

    private final Layout layout;
    private final Needs needs;
    private final CodeRules rules;
    private final List<KeyedAccess> accesses;
    private final TableUse tables;
    private final boolean plainScan;
    private final boolean locksCopies;
    private final IdUse ids;
    private final List<ReturnedId> returnedIds;

    private Routing(
            Layout layout,
            Needs needs,
            CodeRules rules,
            TableUse tables,
            boolean plainScan,
            boolean locksCopies,
            IdUse ids,
            List<ReturnedId> returnedIds) {
        this.returnedIds = returnedIds;
        this.locksCopies = locksCopies;
        this.ids = ids;
        this.plainScan = plainScan;
        this.tables = tables;
        this.layout = layout;
        this.needs = needs;
        this.rules = rules;
        this.accesses = List.copyOf(needs.accesses());
    }

    /** Routes a query, a write, a CALL or a DO. */
    public static Routing of(Statement statement, PlanningContext context) {
        if (statement instanceof Statement.Do block) {
            Needs needs = new Needs();
            CodeRules rules = new CodeRules(context.layout());
            Effects code = CodeAnalysis.of(context.schema()).block(block, context.searchPath());
            rules.apply("The DO block", code, false, needs);
            needs.needHome("the DO block");
            if (needs.obstacle().isPresent() && context.layout().nodes().size() > 1) {
                throw ShardwrightException.refusal(
                        needs.obstacle().get().getMessage(), "Run its statements one by one.");
            }
            IdUse ids = new IdKeys(context).useBy(rules.code);
            return new Routing(context.layout(), needs, rules, TableUse.ANYTHING, false, false, ids, List.of());
        }
        if (!(statement instanceof Dml || statement instanceof Statement.CallProcedure)) {
            throw new IllegalArgumentException("only a query, a write, a CALL or a DO has a routing: " + statement);
        }
        Bindings bindings = Bindings.of(statement, "", context.schema(), context.searchPath());
        NeedsAnalysis needsAnalysis = new NeedsAnalysis(bindings, context);
        Needs needs = needsAnalysis.of(bindings.root());
        new CrossNodeKeys(context).note(bindings, needsAnalysis.rules().code, needs);
        return new Routing(
                context.layout(),
                needs,
                needsAnalysis.rules(),
                new TableAnalysis(context).analyse(bindings, needs, needsAnalysis.rules().code),
                isPlainScan(bindings),
                !ReferenceLocks.of(bindings.root(), context).isEmpty(),
                new IdKeys(context).useBy(bindings, needsAnalysis.rules().code),
                ReturnedId.of(bindings.root(), context));
    }

    public IdUse ids() {
        return ids;
    }

    private static boolean isPlainScan(Bindings bindings) {
        Block root = bindings.root();
        return bindings.blocks().size() == 1
                && (root.select().isPresent() || root.core() instanceof Dml.Update || root.core() instanceof Dml.Delete)
                && root.sources().size() == 1
                && !root.isGrouped()
                && root.aggregates().isEmpty();
    }

    public Target target(Literals literals, Arguments arguments) {
        if (layout.nodes().size() == 1) {
            return new Target.OneNode(layout.home());
        } else if (needs.obstacle().isPresent() || locksCopies) {
            return NEEDS_PLAN;
        }
        String node = needs.has(Mark.HOME) ? layout.home() : null;
        Constants constants = new Constants(literals, arguments);
        for (KeyedAccess access : accesses) {
            for (String needed : access.nodes(constants)) {
                if (node != null && !node.equals(needed)) {
                    return NEEDS_PLAN;
                }
                node = needed;
            }
        }
        if (node != null) {
            return new Target.OneNode(node);
        }
        return accesses.isEmpty() && needs.has(Mark.READS_REFERENCE) && !needs.changesRows()
                ? ANY_NODE
                : new Target.OneNode(layout.home());
    }

    /** The shards that the statement may use, by the name of their group. */
    public Map<String, Set<Shard>> shards(Literals literals, Arguments arguments) {
        Constants constants = new Constants(literals, arguments);
        Map<String, Set<Shard>> shards = new HashMap<>();
        for (KeyedAccess access : accesses) {
            shards.computeIfAbsent(access.group().name(), group -> new HashSet<>())
                    .addAll(access.shards(constants));
        }
        return shards;
    }

    /** What is known of the keys of the rows that the statement may use, by their group. */
    public Map<Group, KeyCondition> keys(Literals literals, Arguments arguments) {
        Constants constants = new Constants(literals, arguments);
        ListMultimap<Group, KeyCondition> terms = ArrayListMultimap.create();
        for (KeyedAccess access : accesses) {
            terms.put(access.group(), access.keys(constants));
        }
        return Maps.transformValues(Multimaps.asMap(terms), KeyCondition::or);
    }

    /** What global indexes can be asked to spare the statement some nodes. */
    public Set<IndexQuery> lookups(Literals literals, Arguments arguments) {
        Constants constants = new Constants(literals, arguments);
        Set<IndexQuery> lookups = new LinkedHashSet<>();
        for (KeyedAccess access : accesses) {
            access.probes().stream()
                    // A write that missed a row would be lost, and not just late.
                    .filter(probe -> probe.index().sync() || !needs.changesRows())
                    .flatMap(probe -> probe.query(constants).stream())
                    .filter(query -> layout.group(query.index().groupName())
                                    .nodes(query.condition())
                                    .size()
                            < access.nodes(constants).size())
                    .findFirst()
                    .filter(query -> access.nodes(constants).size() > 1)
                    .ifPresent(lookups::add);
        }
        return lookups;
    }

    /** The rows that can be looked for to spare the statement some nodes. */
    public NamedRows namedRows(Literals literals, Arguments arguments) {
        return accesses.stream().allMatch(access -> access.rowProbes().isEmpty())
                ? NamedRows.NONE
                : NamedRows.of(accesses, plainScan, new Constants(literals, arguments));
    }

    /** The parents of the child rows that global indexes have found. */
    public Set<RowId> foundParents(Literals literals, Arguments arguments) {
        Constants constants = new Constants(literals, arguments);
        Set<RowId> parents = new LinkedHashSet<>();
        accesses.forEach(access ->
                access.probes().forEach(probe -> probe.parents(constants).ifPresent(parents::addAll)));
        parents.removeIf(RowId::hasNull);
        return parents;
    }

    /** The columns of its result that tell where rows are. */
    public List<ReturnedId> returnedIds() {
        return returnedIds;
    }

    /** Whether it reads one table once, and gives or writes rows only for rows of it that match. */
    public boolean isPlainScan() {
        return plainScan;
    }

    /** Whether its rows may hold the text of stored code. */
    public boolean showsCode() {
        return needs.has(Mark.READS_CATALOG) || needs.has(Mark.PRINTS_CODE);
    }

    public TableUse tables() {
        return tables;
    }

    /** Why the statement has that target, in words for {@code EXPLAIN (SHARDS)}. */
    public String reason(Literals literals, Arguments arguments) {
        return obstacle()
                .map(Throwable::getMessage)
                .orElseGet(() -> reason(needs, new Constants(literals, arguments), layout));
    }

    /** Why a part of a statement needs the nodes that it does. */
    public static String reason(Needs needs, Constants constants, Layout layout) {
        Set<String> reasons = new LinkedHashSet<>();
        for (KeyedAccess access : needs.accesses()) {
            Set<String> nodes = access.nodes(constants);
            if (nodes.isEmpty()) {
                reasons.add("no row of " + access.subject() + " can match");
            } else if (nodes.size() > 1 && nodes.equals(access.group().map().nodes())) {
                reasons.add(access.subject() + " may need any of its nodes");
            } else {
                reasons.add("the key of " + access.subject() + " leads to " + String.join(", ", layout.inOrder(nodes)));
            }
        }
        needs.homeReason().ifPresent(subject -> reasons.add(subject + " needs the home node"));
        if (reasons.isEmpty()) {
            return needs.has(Mark.READS_REFERENCE)
                    ? "it reads only reference tables"
                    : "it names no sharded or reference table";
        }
        return String.join("; ", reasons);
    }

    /** Why no node can run the statement as it stands, if that is so. A plan may find a way round. */
    public Optional<ShardwrightException> obstacle() {
        return needs.obstacle().filter(obstacle -> layout.nodes().size() > 1);
    }

    /** Whether it uses sharded tables and reads a setting by name, which may then give their key. */
    public boolean readsSettingsByName() {
        return !accesses.isEmpty()
                && !(rules.readOperands.isEmpty() && rules.code.namedReads().isEmpty());
    }

    public StatementTriggers statementTriggers() {
        return rules.statementTriggers;
    }

    public boolean has(Effect effect) {
        return needs.has(effect);
    }

    /** The names of the settings that the statement may change, or empty if they cannot all be told. */
    public Optional<Set<String>> settings(Literals literals, Arguments arguments) {
        return rules.code.settingsChanged().flatMap(known -> names(known, rules.settingOperands, literals, arguments));
    }

    /** The names of the settings that the statement may read by name, or empty if they cannot all be told. */
    public Optional<Set<String>> settingsRead(Literals literals, Arguments arguments) {
        return rules.code.settingsRead().flatMap(known -> names(known, rules.readOperands, literals, arguments));
    }

    private static Optional<Set<String>> names(
            Set<String> known, List<Operand> operands, Literals literals, Arguments arguments) {
        Set<String> names = new TreeSet<>(known);
        for (Operand operand : operands) {
            Optional<List<KeyValue>> name = operand.values(new Constants(literals, arguments));
            if (name.isEmpty()) {
                return Optional.empty();
            }
            name.get().forEach(value -> names.add(Ascii.toLowerCase(((KeyValue.Text) value).value())));
        }
        return Optional.of(names);
    }

    /** What the functions, operators, triggers and other code that the statement sets off may do. */
    public Effects code() {
        return rules.code;
    }
}
