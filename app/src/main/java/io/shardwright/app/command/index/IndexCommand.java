package io.shardwright.app.command.index;

import io.shardwright.app.command.common.ClusterSubcommand;
import io.shardwright.app.command.common.ProgressLine;
import io.shardwright.cluster.index.IndexStatus;
import io.shardwright.cluster.index.Indexes;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.design.IndexDesign;
import io.shardwright.core.schema.TableName;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "index",
        description = "List, create and drop global indexes.",
        subcommands = {
            IndexCommand.ListAll.class,
            IndexCommand.Create.class,
            IndexCommand.Rebuild.class,
            IndexCommand.Drop.class
        })
public final class IndexCommand {

    @Command(name = "list", description = "List the global indexes, with their entries and lag.")
    static final class ListAll extends ClusterSubcommand {
        @Override
        protected void execute() throws IOException {
            try (Cluster cluster = options.open()) {
                List<IndexStatus> indexes = IndexStatus.read(cluster);
                print(
                        Map.of("indexes", indexes),
                        indexes.isEmpty() ? "There is no global index." : IndexText.table(indexes));
            }
        }
    }

    /** A command that changes one index. */
    abstract static class Change extends ClusterSubcommand {
        @Parameters(index = "0", paramLabel = "NAME", description = "The index.")
        String name = "";

        private final String done;

        Change(String done) {
            this.done = done;
        }

        abstract Indexes.Outcome run(Cluster cluster, Progress progress);

        @Override
        protected void execute() throws IOException {
            checkUsage();
            Indexes.Outcome outcome;
            try (Cluster cluster = options.open();
                    ProgressLine progress = new ProgressLine(err())) {
                outcome = run(cluster, progress);
            }
            String notes =
                    outcome.notes().stream().map(note -> "Note: " + note + "\n").collect(Collectors.joining());
            print(outcome, notes + "Index " + name + (outcome.changed() ? " is " + done + "." : " is there already."));
        }
    }

    @Command(name = "create", description = "Build a global index, while clients go on.")
    static final class Create extends Change {
        @Parameters(index = "1", paramLabel = "TABLE", description = "A sharded table.")
        private String table = "";

        @Parameters(index = "2..*", arity = "1..*", paramLabel = "COLUMN", description = "Its columns, in order.")
        private List<String> columns = List.of();

        @Option(names = "--unique", description = "Refuse duplicates across all nodes.")
        private boolean unique;

        @Option(names = "--async", description = "Let entries follow their rows later, so that writes stay fast.")
        private boolean async;

        @Option(names = "--ranged", description = "Keep the entries in order, so that ranges can use it too.")
        private boolean ranged;

        Create() {
            super("ready");
        }

        @Override
        public void checkUsage() {
            if (unique && async) {
                throw wrongUsage("An index that follows its rows later cannot keep them unique. Leave out --async.");
            } else if (name.isBlank()) {
                throw wrongUsage("Give the index a name.");
            }
        }

        @Override
        Indexes.Outcome run(Cluster cluster, Progress progress) {
            IndexDesign.Mode mode = async ? IndexDesign.Mode.ASYNC : IndexDesign.Mode.SYNC;
            return Indexes.create(
                    cluster,
                    new IndexDesign(name, TableName.parseKeepingCase(table), columns, unique, mode, ranged),
                    progress);
        }
    }

    @Command(name = "rebuild", description = "Build a global index again from its table. The old one serves meanwhile.")
    static final class Rebuild extends Change {
        Rebuild() {
            super("rebuilt");
        }

        @Override
        Indexes.Outcome run(Cluster cluster, Progress progress) {
            return Indexes.rebuild(cluster, name, progress);
        }
    }

    @Command(name = "drop", description = "Drop a global index.")
    static final class Drop extends Change {
        Drop() {
            super("dropped");
        }

        @Override
        Indexes.Outcome run(Cluster cluster, Progress progress) {
            Indexes.drop(cluster, name, progress);
            return new Indexes.Outcome(true, List.of());
        }
    }
}
