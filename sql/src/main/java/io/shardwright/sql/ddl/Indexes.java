package io.shardwright.sql.ddl;

import io.shardwright.core.schema.Table;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.parser.Cursor;
import io.shardwright.sql.syntax.Span;
import java.util.ArrayList;
import java.util.List;

/** CREATE, ALTER and DROP INDEX. */
final class Indexes {
    private Indexes() {}

    static void create(DdlPlanBuilder builder) {
        Cursor in = builder.in;
        boolean unique = in.peek(-2).equals("unique");
        if (in.accept("concurrently")) {
            builder.outsideTransaction();
        }
        in.skipPast("on");
        Subject subject = Subject.of(builder.target(), builder.context);
        in.skipTo("(");
        AttachedCode.checkIndex(builder.context, subject, builder.rest());
        if (unique) {
            ConstraintRules.checkUniqueKey(subject, "unique index", plainColumns(in));
        }
    }

    /**
     * Reads the elements of an index or exclusion constraint, and gives the columns among them whose values are
     * compared for plain equality.
     */
    static List<String> plainColumns(Cursor in) {
        List<String> columns = new ArrayList<>();
        in.expect("(");
        do {
            boolean wrapped = in.at("(") && in.peek(2).equals(")") && in.accept("(");
            String column =
                    in.atIdentifier() && !in.peek(1).equals("(") && !in.peek(1).equals(".") ? in.next() : null;
            if (wrapped) {
                in.skipPast(")");
            }
            // Another collation may count different keys as equal; C never does.
            boolean plain = !in.accept("collate")
                    || List.of("C", "POSIX").contains(in.dottedName().simple());
            if (in.skipTo(",", ")", "with") && in.accept("with")) {
                plain &= in.at("=") || in.at("operator", "(", "pg_catalog", ".", "=");
                in.skipTo(",", ")");
            }
            if (column != null && plain) {
                columns.add(column);
            }
        } while (in.accept(","));
        in.expect(")");
        return columns;
    }

    static void alterOrDrop(DdlPlanBuilder builder) {
        Cursor in = builder.in;
        if (in.accept("concurrently")) {
            builder.outsideTransaction();
            int start = in.index();
            builder.acceptIfExists();
            PlacingRules.checkDropIndex(builder.context, in.qualifiedName());
            in.seek(start);
        }
        // The schema does not list indexes. One that is on a temporary table is on the home node only.
        boolean mayBeTemporary = builder.context.schema().tables().stream().anyMatch(Table::temporary);
        if (mayBeTemporary && !in.at("all")) {
            builder.addEffects(Effects.of(Trait.TEMPORARY_OBJECTS));
            Span place = new Span(in.start(), in.start());
            boolean conditional = builder.acceptIfExists();
            in.list(builder::target);
            if (!conditional && !in.atAny("attach", "depends", "no")) {
                builder.replaceOnOthers(place, "IF EXISTS ");
            }
        }
    }
}
