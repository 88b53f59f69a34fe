package io.shardwright.sql.ddl;

import static io.shardwright.core.error.ShardwrightException.refusal;

import com.google.common.base.Ascii;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.schema.Routine;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.Trigger;
import io.shardwright.sql.effects.Attachment;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.locality.Locality;
import io.shardwright.sql.parser.Cursor;
import io.shardwright.sql.syntax.Name;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** Triggers, rules, policies, and the code of indexes and domains. */
final class AttachedCode {
    private AttachedCode() {}

    static void createTrigger(DdlPlanBuilder builder) {
        Cursor in = builder.in;
        String name = in.identifier();
        Trigger.Timing timing = in.at("before") ? Trigger.Timing.BEFORE : Trigger.Timing.AFTER;
        Set<Trigger.Event> events = EnumSet.noneOf(Trigger.Event.class);
        while (in.skipTo("insert", "update", "delete", "truncate", "on") && !in.at("on")) {
            events.add(Trigger.Event.valueOf(Ascii.toUpperCase(in.next())));
        }
        in.expect("on");
        Subject subject = Subject.of(builder.target(), builder.context);
        in.skipTo("for", "execute");
        boolean forEachRow = in.at("for", "each", "row") || in.at("for", "row");
        for (Routine routine : function(builder)) {

            Trigger trigger = new Trigger(name, routine.name(), timing, events, forEachRow, List.of(), "");
            checkTrigger(builder.context, subject, trigger);
        }
        checkEvents(subject, events);
    }

    private static List<Routine> function(DdlPlanBuilder builder) {
        Cursor in = builder.in;
        in.skipPast("execute");
        in.expectAny("function", "procedure");
        Name name = in.dottedName();
        DdlContext context = builder.context;
        return context.schema().routines(name.schema().orElse(null), name.simple(), context.searchPath()).stream()
                .filter(routine -> routine.arguments().isEmpty())
                .limit(1)
                .toList();
    }

    static void checkTrigger(DdlContext context, Subject subject, Trigger trigger) {
        checkEvents(subject, trigger.events());

        if (!subject.isSharded()
                || SaltRules.isSalted(subject)
                || context.layout().localFunction(trigger.function()).isEmpty()) {
            ConstraintRules.checkCode(
                    context,
                    subject,
                    "trigger",
                    rest(
                            context,
                            subject,
                            CodeAnalysis.of(context.schema()).trigger(trigger),
                            table -> new Attachment(table, Attachment.Kind.TRIGGER, trigger.name(), "", trigger)));
        }
    }

    /** What is left of some code's effects, without those that it provably has on its row's node. */
    private static Effects rest(DdlContext context, Subject subject, Effects all, Function<Table, Attachment> code) {
        return subject.table()
                .filter(table -> subject.isSharded())
                .map(table -> all.limitedTo(Locality.of(context.schema(), context.layout())
                        .rest(code.apply(table))
                        .tables()))
                .orElse(all);
    }

    private static void checkEvents(Subject subject, Set<Trigger.Event> events) {
        if (subject.isDistributed() && events.contains(Trigger.Event.TRUNCATE)) {
            throw refusal(
                    "A TRUNCATE trigger on " + subject + " would fire on every node.",
                    "Do the work in the application.");
        }
    }

    static void createRule(DdlPlanBuilder builder) {
        Cursor in = builder.in;
        in.identifier();
        in.expect("as", "on");
        in.next();
        in.expect("to");
        Subject subject = Subject.of(builder.target(), builder.context);
        if (subject.isDistributed()) {
            throw refusal(
                    "A rule on " + subject + " would rewrite statements after they have been routed.",
                    "Use a trigger FOR EACH ROW that keeps to its own row.");
        }
        ConstraintRules.checkCode(builder.context, subject, "rule", builder.context.effects(builder.rest()));
    }

    static void definePolicy(DdlPlanBuilder builder) {
        Cursor in = builder.in;
        Subject subject = subject(builder);
        while (in.skipTo("(")) {
            int start = in.start();
            in.skip();
            String sql = in.spanFrom(start).of(builder.sql);
            Effects effects = rest(
                    builder.context,
                    subject,
                    builder.context.effects(sql),
                    table -> new Attachment(table, Attachment.Kind.POLICY, "", sql, null));
            // Any node may read its copy of a reference table.
            if (subject.isDistributed()) {
                ConstraintRules.refusePartialView(
                        "This policy on " + subject,
                        builder.context.differsAmongNodes(effects),
                        "Let it use only the row's own columns, other rows of its key, settings and reference tables.");
            }
            ConstraintRules.checkCode(builder.context, subject, "policy", effects);
        }
    }

    /** An index's expressions, which each node computes for the rows that it has. */
    static void checkIndex(DdlContext context, Subject subject, String definition) {
        Effects effects = context.expressions(definition);
        ConstraintRules.refusePartialView(
                "This index on " + subject,
                subject.isDistributed() ? context.differsAmongNodes(effects) : context.namesShards(effects),
                "Let it use only the row's own columns.");
    }

    /** The triggers that truncating an unsharded table fires on the home node. */
    static void truncate(DdlPlanBuilder builder, Table table) {
        DdlContext context = builder.context;
        CodeAnalysis analysis = CodeAnalysis.of(context.schema());
        boolean cascades = builder.in.tokens().is(builder.in.tokens().size() - 1, "cascade");
        for (Attachment code : analysis.attachments(table, Trigger.Event.TRUNCATE)) {
            Trigger trigger = code.trigger();
            if (trigger != null
                    && (cascades
                            || context.schema()
                                    .root(code.table())
                                    .equals(context.schema().root(table)))) {
                Effects effects = analysis.trigger(trigger);
                boolean declared =
                        context.layout().localFunction(trigger.function()).isPresent();
                Optional<String> reason = declared ? context.namesShards(effects) : context.reachesShards(effects);
                ConstraintRules.refusePartialView(code.subject(), reason, "Do that work in a statement of its own.");
                builder.addEffects(effects);
            }
        }
    }

    /** A new default, check or conversion runs at once for the rows that the table has, on their nodes alone. */
    static void alterTable(DdlPlanBuilder builder) {
        Cursor in = builder.in;
        int start = in.index();
        TableAlteration.plan(builder);
        in.seek(start);
        builder.acceptIfExists();
        DdlContext context = builder.context;
        Optional<Table> table = in.at("all", "in") ? Optional.empty() : context.table(builder.relation());
        if (table.isEmpty() || context.layout().nodes().size() == 1 || !in.skipTo("add", "using", "expression")) {
            return;
        }
        // Here no relation follows USING.
        Effects effects = context.expressions(builder.rest().replaceAll("(?i)\\busing\\b", ","));
        Optional<String> obstacle = effects.may(Trait.DDL)
                ? Optional.of("runs DDL, or code that cannot be analysed")
                : context.distribution(table.get()) instanceof Distribution.Unsharded
                        ? context.namesShards(effects)
                        : context.differsAmongNodes(effects);
        obstacle.ifPresent(
                reason -> builder.refuseUnlessEmpty(
                        table.get(),
                        "This change cannot be made for the rows of %s on their own nodes: it %s."
                                .formatted(table.get().name(), reason),
                        "Let checks and generated columns use only their row. Add other columns bare, and fill them with UPDATE."));
    }

    /** A new check runs at once for the columns that have the domain. A new domain is judged when it is used. */
    static void defineDomain(DdlPlanBuilder builder) {
        NamedObjects.any(builder);
        if (builder.in.tokens().is(0, "alter") && builder.in.skipTo("check") && builder.in.accept("check")) {
            ConstraintRules.refusePartialView(
                    "This check of a domain",
                    builder.context.namesShards(builder.context.expressions(builder.rest())),
                    "Use a foreign key, or check the value in the application.");
        }
    }

    static void createEventTrigger(DdlPlanBuilder builder) {
        for (Routine routine : function(builder)) {
            builder.context
                    .differsAmongNodes(CodeAnalysis.of(builder.context.schema()).routine(routine))
                    .ifPresent(obstacle -> {
                        throw refusal(
                                "An event trigger fires on every node, and this one " + obstacle + ".",
                                "Create it on the home node directly.");
                    });
        }
    }

    static void alterOrDrop(DdlPlanBuilder builder) {
        builder.acceptIfExists();
        subject(builder);
    }

    private static Subject subject(DdlPlanBuilder builder) {
        builder.in.identifier();
        builder.in.expect("on");
        return Subject.of(builder.target(), builder.context);
    }
}
