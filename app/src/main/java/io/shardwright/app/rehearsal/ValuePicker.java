package io.shardwright.app.rehearsal;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import io.shardwright.advisor.workload.postgres.ReplaySample;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.prune.ColumnCondition.Comparison;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;

/**
 * Fills the blanks of one run of a statement or transaction. As the advisor assumes, each mention of a table is about one
 * of its rows, and values that the workload shows to be real are kept.
 */
final class ValuePicker {
    /** The percentile from which a range with no end and no known start is taken to run. */
    private static final int RECENT_PERCENT = 95;

    /** @param ordinal tells apart the values of a list, or the rows of an insert */
    private record Subject(int access, int ordinal) {}

    private final SampleValues sampleValues;
    private final Random random;
    private final double position;
    private final int percent;
    private final Map<String, String> chosen = new HashMap<>();

    /** @param position from 0 to 1: where among a table's rows the run's first one lies */
    ValuePicker(SampleValues sampleValues, Random random, double position) {
        this.sampleValues = sampleValues;
        this.random = random;
        this.position = position;
        this.percent = (int) (position * 100);
    }

    String fill(Template template, ReplaySample.Statement run) {
        List<Template.Blank> open =
                template.blanks().stream().filter(blank -> isOpen(blank, run)).toList();
        Map<Subject, Map<Template.Blank, Template.Use>> subjects = new LinkedHashMap<>();
        ListMultimap<List<Object>, String> listed = ArrayListMultimap.create();
        for (Template.Blank blank : open) {
            for (Template.Use use : blank.uses()) {
                if (isEquality(use)) {
                    List<String> names =
                            listed.get(List.of(use.access(), use.column().name()));
                    names.add(blank.name());
                    subjects.computeIfAbsent(new Subject(use.access(), names.size()), unused -> new LinkedHashMap<>())
                            .put(blank, use);
                }
            }
        }
        subjects.values().forEach(this::chooseRow);
        return template.fill(blank -> {
            if (isOpen(blank, run)) {
                Optional<String> value = value(blank, template)
                        .or(() -> blank.parameter() > 0 ? sampleValues.plainValue(template, blank) : Optional.empty());
                return blank.parameter() > 0 ? Optional.of(sql(value)) : value.map(Quoting::literal);
            }
            return Optional.ofNullable(run.parameters().get(blank.parameter())).map(ValuePicker::sql);
        });
    }

    private boolean isOpen(Template.Blank blank, ReplaySample.Statement run) {
        return blank.parameter() > 0
                ? !run.parameters().containsKey(blank.parameter())
                : !run.realValues()
                        && blank.uses().stream()
                                .anyMatch(use -> use.comparison() == Comparison.EQUAL
                                        && (sampleValues.routes(use) || SampleValues.needsFreshValue(use)));
    }

    private static boolean isEquality(Template.Use use) {
        return use.comparison() == Comparison.EQUAL || use.comparison() == Comparison.IN_ARRAY;
    }

    /** Gives blanks the values of one row, and prefers a row that has the values that some of them were given before. */
    private void chooseRow(Map<Template.Blank, Template.Use> blanks) {
        Template.Use any = blanks.values().iterator().next();
        SampleValues.Rows rows = sampleValues.rows(any.table().name());
        List<Map<String, String>> fitting = any.inserted() ? rows.recent() : rows.all();
        for (Map.Entry<Template.Blank, Template.Use> blank : blanks.entrySet()) {
            String known = chosen.get(blank.getKey().name());
            String column = blank.getValue().column().name();
            List<Map<String, String>> fewer = fitting.stream()
                    .filter(row -> known == null ? row.containsKey(column) : known.equals(row.get(column)))
                    .toList();
            fitting = fewer.isEmpty() ? fitting : fewer;
        }
        double where = chosen.isEmpty() ? position : random.nextDouble();
        Map<String, String> row = fitting.isEmpty() ? Map.of() : fitting.get((int) (where * fitting.size()));
        blanks.forEach((blank, use) -> chosen.computeIfAbsent(
                blank.name(),
                name -> sampleValues
                        .freshValue(use, random)
                        .orElse(row.get(use.column().name()))));
    }

    private Optional<String> value(Template.Blank blank, Template template) {
        Optional<String> equal = Optional.ofNullable(chosen.get(blank.name()));
        if (blank.uses().isEmpty()) {
            return equal;
        }
        Template.Use use = blank.uses().get(0);
        return switch (use.comparison()) {
            case EQUAL -> equal;
            case IN_ARRAY -> equal.map(value -> "{" + Quoting.element(value) + "}");
            case LESS, AT_MOST -> sampleValues.percentile(use, percent + 1);
            case GREATER, AT_LEAST ->
                sampleValues.percentile(
                        use,
                        use.column().baseType().matches("date|timestamp.*") && !hasEnd(template, use)
                                ? RECENT_PERCENT
                                : percent);
        };
    }

    private static boolean hasEnd(Template template, Template.Use start) {
        return template.blanks().stream()
                .flatMap(blank -> blank.uses().stream())
                .anyMatch(use -> use.column().equals(start.column())
                        && (use.comparison() == Comparison.LESS || use.comparison() == Comparison.AT_MOST));
    }

    private static String sql(Optional<String> value) {
        return value.map(Quoting::literal).orElse("NULL");
    }
}
