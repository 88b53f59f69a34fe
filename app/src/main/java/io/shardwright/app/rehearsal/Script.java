package io.shardwright.app.rehearsal;

import io.shardwright.advisor.workload.postgres.ReplaySample;
import io.shardwright.sql.syntax.Statement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.function.Function;

/** The statements to replay, with their values filled in. Each kind gets runs in proportion to its weight, and at least one. */
record Script(List<Batch> batches) {
    /** The runs of one kind of statement or transaction, in no order. Together they stand for its weight. */
    record Batch(double weight, double share, List<List<Line>> runs) {}

    /** @param statement empty if the text cannot be parsed */
    record Line(String sql, Optional<Statement> statement, ReplaySample.Statement source) {}

    static Script write(
            List<ReplaySample.Kind> kinds,
            int runs,
            SampleValues sampleValues,
            Function<String, Optional<Template>> templates)
            throws SQLException {
        double total = kinds.stream()
                .filter(Script::isCounted)
                .mapToDouble(ReplaySample.Kind::weight)
                .sum();
        Random random = new Random(1);
        List<Batch> batches = new ArrayList<>();
        for (ReplaySample.Kind kind : kinds) {
            double share = isCounted(kind) && total > 0 ? kind.weight() / total : 0;
            int count = (int) Math.max(1, Math.round(share * runs));
            List<List<ReplaySample.Statement>> sampled = new ArrayList<>(kind.runs());
            Collections.shuffle(sampled, random);
            List<List<Line>> filled = new ArrayList<>();
            for (int run = 0; run < count; run++) {
                ValuePicker picker = new ValuePicker(sampleValues, random, (run + random.nextDouble()) / count);
                List<Line> lines = new ArrayList<>();
                for (ReplaySample.Statement statement : sampled.get(run % sampled.size())) {
                    Optional<Template> template = templates.apply(statement.text());
                    if (template.isPresent()) {
                        sampleValues.provide(template.get());
                    }
                    lines.add(new Line(
                            template.map(known -> picker.fill(known, statement)).orElse(statement.text()),
                            template.map(Template::statement),
                            statement));
                }
                filled.add(lines);
            }
            Collections.shuffle(filled, random);
            batches.add(new Batch(kind.weight(), share, filled));
        }
        return new Script(batches);
    }

    private static boolean isCounted(ReplaySample.Kind kind) {
        return kind.runs().get(0).stream()
                .anyMatch(statement -> statement.pattern().isPresent());
    }
}
