package io.shardwright.app.command.advise;

import io.shardwright.advisor.AdviceRequest;
import io.shardwright.advisor.Advisor;
import io.shardwright.advisor.Question;
import io.shardwright.advisor.advice.Advice;
import io.shardwright.advisor.advice.Words;
import io.shardwright.advisor.output.AdviceJson;
import io.shardwright.advisor.output.DesignText;
import io.shardwright.advisor.output.Summary;
import io.shardwright.advisor.report.HtmlReport;
import io.shardwright.advisor.source.Dataset;
import io.shardwright.advisor.source.LoadOptions;
import io.shardwright.advisor.source.Target;
import io.shardwright.app.command.common.ClusterOptions;
import io.shardwright.app.command.common.ProgressLine;
import io.shardwright.app.command.common.ReportingSubcommand;
import io.shardwright.cluster.inspect.RunningDesign;
import io.shardwright.cluster.load.TrafficSample;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.design.Design;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.ShardKey;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "advise", description = "Find the best shard keys for a database and its workload. Only reads.")
public final class AdviseCommand extends ReportingSubcommand {
    private static final long FEWEST_SAMPLE_ROWS = 1_000;
    private static final int PROGRESS_WIDTH = 78;
    private static final long PROGRESS_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);

    @Parameters(
            arity = "0..1",
            paramLabel = "SOURCE",
            description = "A postgresql:// or mongodb:// URL, a mongodump, a CSV, JSON or Parquet file, or a folder.")
    private @Nullable String source;

    @Mixin
    private ClusterOptions cluster = new ClusterOptions();

    @Option(
            names = "--workload",
            paramLabel = "FILE",
            description = "Statements, a server log, or an export of pg_stat_statements or of MongoDB's profiler.")
    private List<Path> workloads = new ArrayList<>();

    @Option(names = "--key", paramLabel = "KEY", description = "Judge only these, as '{customer_id: hashed}'.")
    private List<String> keys = new ArrayList<>();

    @Option(names = "--nodes", paramLabel = "N", description = "The nodes to plan for: a cluster's own, or else 4.")
    private @Nullable Integer nodes;

    @Option(
            names = "--target",
            paramLabel = "postgres|mongodb",
            description = "The database to advise for; by default, that of the source.")
    private @Nullable Target target;

    @Option(
            names = "--arrival",
            paramLabel = "FIELD",
            description = "The field whose order is that in which rows arrived, or TABLE.FIELD.")
    private @Nullable String arrival;

    @Option(
            names = "--sample",
            paramLabel = "ROWS",
            description = "About the most rows to read from each table of a live database (${DEFAULT-VALUE}).")
    private long sampleRows = LoadOptions.DEFAULT_SAMPLE_ROWS;

    @Option(names = "--html", paramLabel = "FILE", description = "Write a report that needs no other file.")
    private @Nullable Path html;

    @Option(names = "--out", paramLabel = "DESIGN", description = "Write a design file for apply.")
    private @Nullable Path design;

    private long lastProgress = System.nanoTime() - PROGRESS_INTERVAL_NANOS;

    @Override
    protected void execute() throws IOException {
        Advice advice;
        try (ProgressLine line = new ProgressLine(err())) {
            advice = Advisor.advise(request(), step -> show(step, line));
        }
        if (json) {
            printJson(AdviceJson.of(advice));
        } else {
            out().print(Summary.render(advice));
        }
        out().flush();
        if (design != null) {
            Files.writeString(design, DesignText.render(advice));
            err().println(written(advice, design));
        }
        if (html != null) {
            Files.writeString(html, HtmlReport.render(advice));
            err().println("Wrote " + html + ".");
        }
    }

    private AdviceRequest request() throws IOException {
        if (source == null && !cluster.isGiven()) {
            throw wrongUsage("Give one of SOURCE, --dir DIR and --catalog URL.");
        }
        if (source != null && cluster.isGiven() && !source.matches("postgres(ql)?://.*")) {
            throw wrongUsage(
                    "Give one of SOURCE, --dir DIR and --catalog URL, or a cluster with its router's URL as SOURCE.");
        }
        if (sampleRows < FEWEST_SAMPLE_ROWS) {
            throw wrongUsage("--sample must be at least " + FEWEST_SAMPLE_ROWS + " rows.");
        }
        int nodeCount = Question.DEFAULT_NODES;
        Optional<Design> current = Optional.empty();
        List<Dataset.RecordedStatement> sampled = new ArrayList<>();
        if (cluster.isGiven()) {
            try (Cluster running = cluster.open()) {
                int count = running.state().nodes().size();
                nodeCount = count > 1 ? count : nodeCount;
                current = RunningDesign.read(running);
                if (workloads.isEmpty()) {
                    TrafficSample.read(running)
                            .forEach(entry -> sampled.add(
                                    new Dataset.RecordedStatement(entry.text(), entry.calls(), entry.millis())));
                }
            }
        }
        Question question;
        try {
            question = new Question(
                    keys.stream().map(ShardKey::parse).toList(), nodes != null ? nodes : nodeCount, current);
        } catch (ShardwrightException wrong) {
            throw wrongUsage(explain(wrong));
        }
        checkWritable("--out", design);
        checkWritable("--html", html);
        for (Path workload : workloads) {
            if (!Files.exists(workload)) {
                throw ShardwrightException.badInput("there is no workload file " + workload, "Check its path.");
            }
        }
        return new AdviceRequest(
                source != null ? source : cluster.databaseUrl(),
                new LoadOptions(target, arrival, sampleRows),
                workloads,
                sampled,
                question);
    }

    /** Fails before the long work, and never lets an output replace an input. */
    private void checkWritable(String flag, @Nullable Path file) throws IOException {
        if (file == null) {
            return;
        }
        Path folder = file.toAbsolutePath().getParent();
        if (Files.isDirectory(file) || folder == null || !Files.isDirectory(folder)) {
            throw ShardwrightException.badInput(
                    "cannot write " + file, "Give " + flag + " a file in a folder that exists.");
        }
        List<Path> inputs = new ArrayList<>(workloads);
        if (source != null && !source.contains("://")) {
            inputs.add(Path.of(source));
        }
        for (Path input : inputs) {
            if (Files.exists(file) && Files.exists(input) && Files.isSameFile(file, input)) {
                throw wrongUsage(flag + " would overwrite the input " + input + ".");
            }
        }
    }

    private static String written(Advice advice, Path file) {
        if (advice.interim().isPresent()) {
            return "Wrote " + file + ": the best design that apply accepts now, which is not the recommended one.";
        }
        return "Wrote " + file
                + (advice.recommended().isReady() ? "." : ", which cannot be applied until its obstacles are mended.");
    }

    /** At most one line a second. */
    private void show(String step, ProgressLine line) {
        if (System.nanoTime() - lastProgress >= PROGRESS_INTERVAL_NANOS) {
            lastProgress = System.nanoTime();
            line.report(Words.excerpt(step, PROGRESS_WIDTH), 0, 0);
        }
    }
}
