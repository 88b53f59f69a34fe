package io.shardwright.sql.planner.rewrite;

import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Table;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Insertion;
import io.shardwright.sql.bind.Reference;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.bind.WriteTarget;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.syntax.Dml;
import java.util.List;
import java.util.Optional;

/**
 * Has an INSERT name the table under its view, so that a default can be spelled out for a column which the view hides.
 *
 * <pre>
 * INSERT INTO v VALUES (1)
 * INSERT INTO t AS v (a) VALUES (1)
 * </pre>
 */
final class InsertUnderView {
    private InsertUnderView() {}

    /** False, with nothing changed, if the view adds anything to what the client could do to the table itself. */
    static boolean apply(Analysis analysis, Block write, Insertion insertion, Edits edits) {
        WriteTarget target = insertion.target();
        Table table = target.table();
        WriteTarget direct = new WriteTarget(List.of(target.base()));
        List<String> columns = insertion.listed().stream()
                .flatMap(name -> target.columnNamed(name).stream())
                .map(Column::name)
                .toList();
        boolean same = write.core() instanceof Dml.Insert insert
                && insert.onConflict() == null
                && insertion.columns().items().stream().noneMatch(Dml.TargetColumn::partial)
                && columns.size() == insertion.listed().size()
                && !table.rowSecurity().enabled()
                && target.chain().stream()
                        .flatMap(source -> source.table().view().stream())
                        .noneMatch(Table.View::checkOption)
                && table.columns().stream()
                        .allMatch(column ->
                                Insertion.defaultOf(target, column).equals(Insertion.defaultOf(direct, column)))
                && target.named().references().stream().allMatch(reference -> keepsItsName(reference, target));
        if (!same || !new Grants(analysis).clientCanInsertUnder(target)) {
            return false;
        }
        Source view = target.named();
        edits.replace(
                view.item().span().through(insertion.columns().span()),
                table.name().sql() + " AS " + Quoting.identifier(view.name())
                        + (columns.isEmpty() ? " " : " (" + Quoting.identifiers(columns) + ") "));
        return true;
    }

    private static boolean keepsItsName(Reference reference, WriteTarget target) {
        return reference.kind() == Reference.Kind.COLUMN
                && reference.field() != null
                && target.columnNamed(reference.field().name())
                        .map(Column::name)
                        .equals(Optional.of(reference.field().name()));
    }
}
