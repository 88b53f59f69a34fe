package io.shardwright.sql.planner.analysis;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.schema.Routine;
import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Markers;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.plan.Arguments;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.plan.Step;
import io.shardwright.sql.prune.Constants;
import io.shardwright.sql.route.Effect;
import io.shardwright.sql.route.Needs;
import io.shardwright.sql.route.Needs.Mark;
import io.shardwright.sql.route.NeedsAnalysis;
import io.shardwright.sql.route.Routing;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Node;
import io.shardwright.sql.syntax.Span;
import io.shardwright.sql.syntax.Statement;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** One text of a statement, with all that is known of it. A rewrite gives another text, which is analysed anew. */
public final class Analysis {
    public final String text;
    public final PlanningContext context;
    public final Bindings bindings;
    public final NeedsAnalysis partNeeds;
    public final Constants constants;
    public final Colocation colocation;
    public final FreshNames names;
    public final CommonTablePrefix prefix;
    private final boolean stepsEverywhere;

    private Analysis(
            String text,
            PlanningContext context,
            Bindings bindings,
            NeedsAnalysis partNeeds,
            Constants constants,
            boolean stepsEverywhere) {
        this.text = text;
        this.context = context;
        this.bindings = bindings;
        this.partNeeds = partNeeds;
        this.constants = constants;
        this.stepsEverywhere = stepsEverywhere;
        this.colocation = new Colocation(bindings, partNeeds, stepsEverywhere);
        this.names = new FreshNames(text);
        this.prefix = new CommonTablePrefix(text, partNeeds, names);
    }

    public static Analysis of(String text, PlanningContext context, Arguments arguments) {
        Statement statement = Parser.parse(text);
        if (!(statement instanceof Dml || statement instanceof Statement.CallProcedure)) {
            String problem = statement instanceof Statement.Unparsed unparsed ? ": " + unparsed.problem() : "";
            throw ShardwrightException.refusal(
                    "The statement cannot be read as a query, a write or a call" + problem + ".",
                    "Write it in a simpler form, or give the shard key so that one node can run it.");
        }
        Bindings bindings = Bindings.of(statement, text, context.schema(), context.searchPath());
        return new Analysis(
                text, context, bindings, new NeedsAnalysis(bindings, context), new Constants(null, arguments), false);
    }

    /** The same, but the rows of earlier steps may be sent to every node, and not to home alone. */
    public Analysis withStepsEverywhere() {
        return new Analysis(text, context, bindings, partNeeds, constants, true);
    }

    public Layout layout() {
        return context.layout();
    }

    public Block root() {
        return bindings.root();
    }

    public Needs needs() {
        return partNeeds.of(root());
    }

    public String sql(Node node) {
        return node.span().of(text);
    }

    /** The blocks of the statement's own text, as opposed to those of its views. */
    public List<Block> ownBlocks() {
        return bindings.blocks().stream().filter(block -> !block.inView()).toList();
    }

    /** The nodes that hold the rows which a part may need, in the cluster's order; home if there are none. */
    public List<String> nodes(Needs needs) {
        Set<String> nodes = new HashSet<>();
        needs.accesses().forEach(access -> nodes.addAll(access.nodes(constants)));
        if (needs.has(Mark.HOME) || nodes.isEmpty()) {
            nodes.add(layout().home());
        }
        return layout().inOrder(nodes);
    }

    /** The one node that has all that a part needs. */
    public Optional<String> onlyNode(Needs needs) {
        if (needs.obstacle().isPresent()
                || (needs.has(Mark.STEP) && !stepsEverywhere)
                || (needs.has(Effect.WRITES)
                        && !constants.arguments().rowNodes().isEmpty())) {
            return Optional.empty();
        }
        List<String> nodes = nodes(needs);
        return nodes.size() == 1 ? Optional.of(nodes.get(0)) : Optional.empty();
    }

    /** Whether the home node has all that a part needs. */
    public boolean runsOnHome(Needs needs) {
        return nodes(needs).equals(List.of(layout().home()));
    }

    /** A step that runs a query where its rows are. */
    public PlanBuilder.Pending read(String purpose, Needs needs, List<String> nodes, String sql) {
        return PlanBuilder.Pending.of(purpose + "; " + reason(needs), needs.readAccess(), nodes, sql);
    }

    public PlanBuilder.Pending write(String purpose, Needs needs, String sql) {
        return PlanBuilder.Pending.of(purpose + "; " + reason(needs), Step.Access.WRITE, nodes(needs), sql);
    }

    /** A step on the home node. */
    public PlanBuilder.Pending onHome(String purpose, Step.Access access, String sql) {
        return PlanBuilder.Pending.of(purpose + ", on the home node", access, List.of(layout().home()), sql);
    }

    /** An item of FROM for the rows of an earlier step, under a fresh alias. */
    public String rowsOf(int step) {
        return Markers.rows(step) + " AS " + names.relation();
    }

    /** The statement's WITH clause and a space, or nothing. */
    public String withPrefix() {
        return root().with().map(with -> sql(with) + " ").orElse("");
    }

    /** The statement without its WITH clause. */
    public Span afterWith() {
        Span whole = root().span();
        return root().with()
                .map(with -> new Span(with.span().end(), whole.end()))
                .orElse(whole);
    }

    public String reason(Needs needs) {
        return Routing.reason(needs, constants, layout());
    }

    public boolean isVolatile(Node expression) {
        return partNeeds.in(expression).has(Mark.VOLATILE);
    }

    /** Whether an expression calls a function that may return a set. */
    public boolean returnsSet(Node expression) {
        return Bindings.outermost(expression, Expression.Call.class)
                .anyMatch(call -> context.schema()
                                .builtIns()
                                .setReturning()
                                .contains(call.name().simple())
                        || bindings.routines(call).stream().anyMatch(Routine::returnsSet));
    }
}
