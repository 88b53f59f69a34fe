package io.shardwright.sql.route;

import io.shardwright.core.layout.Distribution;
import io.shardwright.core.schema.Table;
import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Input;
import io.shardwright.sql.bind.Joined;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.bind.WriteTarget;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.locality.Locality;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.prune.ColumnCondition;
import io.shardwright.sql.prune.IndexProbe;
import io.shardwright.sql.prune.InsertedKeys;
import io.shardwright.sql.prune.KeyedAccess;
import io.shardwright.sql.prune.PolicyConditions;
import io.shardwright.sql.prune.ReferenceProbe;
import io.shardwright.sql.prune.Restrictions;
import io.shardwright.sql.prune.RowProbe;
import io.shardwright.sql.prune.Ties;
import io.shardwright.sql.route.Needs.Mark;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.FromItem;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.Node;
import io.shardwright.sql.syntax.Query;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** The {@link Needs} of each part of a bound statement. They depend on its shape alone. */
public final class NeedsAnalysis {
    /** Aggregates that give the same value in whatever order the rows come. */
    private static final Set<String> ORDERLESS =
            Set.of("count", "sum", "avg", "min", "max", "bool_and", "bool_or", "every", "bit_and", "bit_or", "bit_xor");

    private final PlanningContext context;
    private final Bindings bindings;
    private final Restrictions restrictions;
    private final Ties ties;
    private final CodeRules rules;
    private final WriteAnalysis writes;
    private final IdentityHashMap<Node, Needs> calls = new IdentityHashMap<>();
    private final Map<Source, Needs> relations = new HashMap<>();
    private final Map<KeyedAccess, Source> scans = new HashMap<>();
    private final Map<Block, Needs> blocks = new HashMap<>();
    private final Map<Block, Needs> targets = new HashMap<>();
    private final Set<Source> lockedExclusively = new HashSet<>();

    public NeedsAnalysis(Bindings bindings, PlanningContext context) {
        this(bindings, context, new CodeRules(context.layout()), false);
    }

    private NeedsAnalysis(Bindings bindings, PlanningContext context, CodeRules rules, boolean stored) {
        this.context = context;
        this.bindings = bindings;
        this.restrictions = new Restrictions(bindings);
        this.ties = new Ties(restrictions.flows(), context);
        this.rules = rules;
        CodeAnalysis analysis = CodeAnalysis.of(context.schema());
        this.writes = new WriteAnalysis(context, new InsertedKeys(bindings, restrictions), analysis, rules);
        CallAnalysis code = new CallAnalysis(context, bindings, restrictions, analysis, rules, stored);
        for (Block block : bindings.blocks()) {
            block.calls().forEach(call -> calls.put(call, code.of(call, block)));
            for (Query.Locking locking : block.locking()) {
                if (locking.strength().endsWith("update")) {
                    lock(block, locking::appliesTo);
                }
            }
        }
    }

    /** What an expression of the schema, such as a default, needs. */
    public static Needs ofExpression(String sql, PlanningContext context) {
        return ofExpression(sql, context, new CodeRules(context.layout()));
    }

    /** The same as a part of a statement, whose rules learn what the expression may do. */
    static Needs ofExpression(String sql, PlanningContext context, CodeRules statement) {
        String query = "SELECT " + sql;
        Bindings bindings = Bindings.of(Parser.parseQuery(query), query, context.schema(), List.of());
        return new NeedsAnalysis(bindings, context, statement, true).of(bindings.root());
    }

    public Restrictions restrictions() {
        return restrictions;
    }

    public Ties ties() {
        return ties;
    }

    /** The table whose rows an access reads, unless it is a call or stands for new rows. */
    public Optional<Source> scanOf(KeyedAccess access) {
        return Optional.ofNullable(scans.get(access));
    }

    CodeRules rules() {
        return rules;
    }

    private void lock(Block block, Predicate<String> named) {
        for (Source source : block.sources()) {
            if (named.test(source.name()) && source.commonTable() == null) {
                lockedExclusively.add(source);
                Block body = source.body();
                if (body != null) {
                    lock(body, any -> true);
                }
            }
        }
    }

    /** Of a block with all inside it, and the common tables that it uses. */
    public Needs of(Block block) {
        Needs known = blocks.get(block);
        if (known != null) {
            return known;
        }
        Needs needs = new Needs();
        blocks.put(block, needs); // a recursive common table finds this one, still unfinished
        block.calls().forEach(call -> needs.add(own(call)));
        if (block.isWrite()) {
            needs.add(ofTarget(block));
        }
        if (!block.locking().isEmpty()) {
            needs.add(Effect.LOCKS_ROWS);
        }
        block.commonTables().forEach(common -> needs.add(of(common.body())));
        if (!(block.core() instanceof Dml.Insert) || WriteTarget.of(block).isEmpty()) {
            block.sources().forEach(source -> needs.add(of(source)));
        }
        block.branches().forEach(branch -> needs.add(of(branch)));
        block.subqueries().forEach(subquery -> needs.add(of(subquery)));
        if (block == bindings.root()) {
            ImpliedCode.of(bindings).forEach((subject, effects) -> rules.applyThroughout(subject, effects, needs));
        }
        if (!block.isCorrelated() && (needs.has(Mark.VOLATILE) || dependsOnOrder(block))) {
            needs.add(Mark.UNREPEATABLE);
        }
        return needs;
    }

    private static boolean dependsOnOrder(Block block) {
        return block.isLimited()
                || !block.distinctOn().isEmpty()
                || !block.windowCalls().isEmpty()
                || block.aggregates().stream()
                        .anyMatch(call -> !ORDERLESS.contains(call.name().simple()));
    }

    /** Of the changes that a write makes, leaving aside what it reads. */
    public Needs ofTarget(Block write) {
        return targets.computeIfAbsent(write, writes::of);
    }

    public Needs of(Input input) {
        Needs needs = new Needs();
        if (input instanceof Joined join) {
            needs.add(of(join.left()));
            needs.add(of(join.right()));
            join.on().forEach(condition -> needs.add(in(condition)));
            return needs;
        }
        Source source = (Source) input;
        needs.add(own(source));
        Block body = source.body();
        if (body != null) {
            needs.add(of(body));
        } else {
            source.item().children().forEach(child -> needs.add(in(child)));
            if (needs.has(Mark.VOLATILE)) {
                needs.add(Mark.UNREPEATABLE);
            }
        }
        return needs;
    }

    /** Of an expression, with its subqueries. */
    public Needs in(Node expression) {
        Needs needs = outsideSubqueries(expression);
        bindings.subqueriesIn(expression).forEach(subquery -> needs.add(of(subquery)));
        return needs;
    }

    public Needs outsideSubqueries(Node expression) {
        return Needs.ofAll(Bindings.outermost(expression, Expression.class)
                .map(calls::get)
                .filter(Objects::nonNull)
                .toList());
    }

    /** Of one of a block's calls, without its operands. */
    public Needs own(Expression call) {
        return calls.getOrDefault(call, new Needs());
    }

    /** Of reading one relation, without a view's or common table's query. */
    public Needs own(Source source) {
        return relations.computeIfAbsent(source, this::relation);
    }

    private Needs relation(Source source) {
        Needs needs = new Needs();
        if (source.kind() == Source.Kind.STEP) {
            needs.add(Mark.STEP);
        } else if (source.kind() == Source.Kind.UNLISTED) {
            Name name = ((FromItem.TableRef) source.item()).name();
            needs.needHome(name.toString());
            needs.add(Mark.READS_CATALOG);
            boolean written = source.block().isWrite() && source.block().target() == source;
            rules.note(CodeAnalysis.of(context.schema()).catalog(name.simple(), written), needs);
            if (!name.schema()
                    .map(schema -> schema.equals("pg_catalog") || schema.equals("information_schema"))
                    .orElse(name.simple().startsWith("pg_"))) {
                needs.add(Effect.NAMES_UNKNOWN);
            }
        } else if (source.kind() == Source.Kind.TABLE) {
            table(source, needs);
        } else if (source.kind() == Source.Kind.VIEW && source.table().temporary()) {
            needs.needHome("the temporary view " + source.table().name().name());
        }
        return needs;
    }

    /** What is known of a sharded table's rows, leaving aside the scans that it is tied to. */
    private KeyedAccess scan(Source source) {
        Distribution.Sharded sharded = (Distribution.Sharded) context.distribution(source.table());
        List<Field> key = sharded.placingColumns().stream().map(source::field).toList();
        return new KeyedAccess(
                        source.table().name().toString(),
                        CodeRules.ready(sharded.group()),
                        key,
                        List.of(),
                        ColumnCondition.and(List.of(
                                        restrictions.on(source, key),
                                        PolicyConditions.on(source, sharded.placingColumns(), context.schema())))
                                .placing(sharded),
                        sharded.parent()
                                .map(link -> IndexProbe.ofChild(source, link, restrictions, context))
                                .orElseGet(() -> IndexProbe.of(
                                        key.subList(0, sharded.keyColumns().size()), restrictions, context)))
                .foundBy(RowProbe.of(source, restrictions, context), ReferenceProbe.of(source, restrictions, context));
    }

    /** Whether all that another scan can tell flows into a source's key anyway. */
    private boolean isInherited(KeyedAccess other, Source source, Distribution.Sharded sharded) {
        return !other.hasProbes()
                && other.key().size() == 1
                && sharded.placingColumns().size() == 1
                && restrictions
                        .flows()
                        .origins(source.field(sharded.placingColumns().get(0)))
                        .contains(other.key().get(0));
    }

    private void table(Source source, Needs needs) {
        Table table = source.table();
        Distribution distribution = context.distribution(table);
        if (distribution instanceof Distribution.Sharded sharded) {
            KeyedAccess access = scan(source)
                    .tiedTo(ties.of(source).stream()
                            .map(this::scan)
                            .filter(other -> !isInherited(other, source, sharded))
                            .toList());
            scans.put(access, source);
            needs.add(access);
        } else if (distribution instanceof Distribution.Unsharded) {
            needs.needHome("the unsharded table " + table.name());
            needs.add(Mark.READS_UNSHARDED);
        } else if (lockedExclusively.contains(source)) {
            needs.needHome("the lock on the reference table " + table.name());
            needs.add(Mark.READS_REFERENCE);
        } else {
            needs.add(Mark.READS_REFERENCE);
        }
        if (((FromItem.TableRef) source.item()).sample().isPresent()) {
            needs.add(Mark.UNREPEATABLE);
        }
        if (table.rowSecurity().enabled()) {
            Effects effects = CodeAnalysis.of(context.schema()).reading(table);
            String subject = "A policy of " + table.name();
            if (distribution instanceof Distribution.Sharded) {
                Effects rest = Locality.of(context.schema(), context.layout()).restOfReading(table);
                rules.applyProven(subject, effects, rest, needs);
                rules.applyOnEveryNode(subject, rest, false, needs);
            } else {
                rules.apply(subject, effects, false, needs);
            }
        }
    }
}
