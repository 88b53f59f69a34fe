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
record Script(List<Scene> scenes) {
    /** The runs of one kind of statement or transaction, in no order. Together they stand for its weight. */
    record Scene(double weight, double share, List<List<Line>> runs) {}

    /** @param statement empty if the text cannot be parsed */
    record Line(String sql, Optional<Statement> statement, ReplaySample.Statement source) {}

    static Script write(
            List<ReplaySample.Act> acts,
            int runs,
            SampleValues sampleValues,
            Function<String, Optional<Template>> templates)
            throws SQLException {
        double total = acts.stream()
                .filter(Script::isCounted)
                .mapToDouble(ReplaySample.Act::weight)
                .sum();
        Random random = new Random(1);
        List<Scene> scenes = new ArrayList<>();
        for (ReplaySample.Act act : acts) {
            double share = isCounted(act) && total > 0 ? act.weight() / total : 0;
            int count = (int) Math.max(1, Math.round(share * runs));
            List<List<ReplaySample.Statement>> sampled = new ArrayList<>(act.runs());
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
            scenes.add(new Scene(act.weight(), share, filled));
        }
        return new Script(scenes);
    }

    private static boolean isCounted(ReplaySample.Act act) {
        return act.runs().get(0).stream()
                .anyMatch(statement -> statement.pattern().isPresent());
    }
}
