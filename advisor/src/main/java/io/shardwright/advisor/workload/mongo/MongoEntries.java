package io.shardwright.advisor.workload.mongo;

import io.shardwright.advisor.mongo.MongoValue;
import io.shardwright.advisor.source.Dataset;
import io.shardwright.advisor.source.Sources;
import io.shardwright.advisor.workload.Amounts;
import io.shardwright.advisor.workload.Omission;
import io.shardwright.advisor.workload.Run;
import io.shardwright.advisor.workload.WorkloadBuilder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.bson.BsonArray;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonString;
import org.bson.BsonValue;

/** Finds the commands in entries of MongoDB's log, profiler and query sampler, and of a hand-written list. */
public final class MongoEntries {
    public static final String LOG = "MongoDB log";
    public static final String LIST = "list of MongoDB commands";

    private static final Set<String> WRITES = Set.of("update", "delete", "findAndModify", "findandmodify");
    private static final BsonString NONE = new BsonString("");
    private static final BsonString ADVISOR = new BsonString(Sources.APPLICATION);
    private static final int MOST_WAITING = 10_000;
    private static final int MOST_DIFFS = 1_000_000;

    private record OpenTransaction(BsonValue number, List<Run> runs) {}

    private final MongoCommands commands;
    private final WorkloadBuilder builder;
    private final Map<BsonValue, BsonDocument> diffs = new HashMap<>();
    private final Map<BsonValue, OpenTransaction> transactions = new LinkedHashMap<>();

    /**
     * By connection, the single writes that mongod logged. It then logs the command that held them, which replaces
     * them, since it alone names the transaction.
     */
    private final Map<BsonValue, List<BsonDocument>> waitingWrites = new LinkedHashMap<>();

    private int waiting;

    public MongoEntries(Dataset dataset, WorkloadBuilder builder) {
        this.commands = new MongoCommands(dataset, builder);
        this.builder = builder;
    }

    public static boolean holdsDiffs(String head) {
        return head.contains("\"collectionUuid\"") && head.contains("\"diff\"") && !head.contains("\"cmdName\"");
    }

    /** @return the name of the entry's format, or nothing if it has none of MongoDB's */
    public Optional<String> add(BsonDocument entry, String place) {
        if (entry.containsKey("ctx") && entry.containsKey("msg")) {
            BsonDocument attributes = entry.getDocument("attr", new BsonDocument());
            if (entry.getString("msg").getValue().equals("Slow query") && attributes.containsKey("command")) {
                addFromLog(entry.getString("ctx"), attributes);
            }
            return Optional.of(LOG);
        }
        if (entry.isString("op") && entry.containsKey("command")) {
            boolean repeatsItsWrites = entry.getString("ns", NONE).getValue().endsWith(".$cmd")
                    && entry.isDocument("command")
                    && (entry.getDocument("command").isArray("updates")
                            || entry.getDocument("command").isArray("deletes"));
            if (!repeatsItsWrites) {
                addLogged(entry, entry.getString("op").getValue());
            }
            return Optional.of("MongoDB profile");
        }
        if (entry.containsKey("cmdName") && entry.containsKey("cmd")) {
            addSampled(entry);
            return Optional.of("MongoDB sampled queries");
        }
        if (entry.isDocument("diff") && entry.containsKey("_id")) {
            if (diffs.size() < MOST_DIFFS) {
                diffs.put(entry.get("_id"), entry.getDocument("diff"));
            }
            return Optional.of("MongoDB sampled diffs");
        }
        return addWritten(entry, place) ? Optional.of(LIST) : Optional.empty();
    }

    private void addFromLog(BsonValue connection, BsonDocument attributes) {
        String type = attributes.getString("type", NONE).getValue();
        if (type.equals("update") || type.equals("remove")) {
            waitingWrites
                    .computeIfAbsent(connection, unused -> new ArrayList<>())
                    .add(attributes);
            if (++waiting > MOST_WAITING) {
                List.copyOf(waitingWrites.keySet()).forEach(this::release);
            }
            return;
        }
        BsonDocument command =
                attributes.isDocument("command") ? attributes.getDocument("command") : new BsonDocument();
        if (!command.isEmpty() && WRITES.contains(command.getFirstKey()) && waitingWrites.containsKey(connection)) {
            if (attributes.containsKey("truncated") || !MongoCommands.hasItsWrites(command)) {
                release(connection).forEach(run -> group(command, List.of(run)));
                return;
            }
            waiting -= waitingWrites.remove(connection).size();
        }
        release(connection);
        addLogged(attributes, type);
    }

    private List<Run> release(BsonValue connection) {
        List<Run> runs = new ArrayList<>();
        for (BsonDocument write :
                Optional.ofNullable(waitingWrites.remove(connection)).orElse(List.of())) {
            waiting--;
            runs.addAll(addLogged(write, write.getString("type").getValue()));
        }
        return runs;
    }

    private List<Run> addLogged(BsonDocument entry, String type) {
        String[] namespace = entry.getString("ns", NONE).getValue().split("\\.", 2);
        if (!entry.isDocument("command") || entry.getDocument("command").containsKey("$truncated")) {
            builder.omit(Omission.HIDDEN, type + " on " + String.join(".", namespace));
            return List.of();
        }
        if (ADVISOR.equals(entry.get("appName"))) {
            return List.of();
        }
        BsonDocument command = entry.getDocument("command");
        if (command.containsKey("q") && namespace.length == 2) {
            boolean update = type.equals("update");
            command = new BsonDocument(update ? "update" : "delete", new BsonString(namespace[1]))
                    .append(update ? "updates" : "deletes", new BsonArray(List.of(command)));
        }
        List<Run> runs = commands.runs(namespace[0], command, null);
        BsonValue millis = entry.containsKey("millis") ? entry.get("millis") : entry.get("durationMillis");
        for (Run run : runs) {
            builder.logged(run);
            if (millis != null && millis.isNumber()) {
                builder.took(run, millis.asNumber().doubleValue() / runs.size());
            }
        }
        group(command, runs);
        return runs;
    }

    /** A session's transaction ends with its commit or abort, or when the session's next one begins. */
    private void group(BsonDocument command, List<Run> runs) {
        if (!BsonBoolean.FALSE.equals(command.get("autocommit")) || !command.isDocument("lsid")) {
            return;
        }
        BsonValue session = command.getDocument("lsid").getOrDefault("id", NONE);
        BsonValue number = command.getOrDefault("txnNumber", NONE);
        OpenTransaction open = transactions.get(session);
        if (open != null && !open.number().equals(number)) {
            end(session);
        }
        open = transactions.computeIfAbsent(session, unused -> new OpenTransaction(number, new ArrayList<>()));
        if (open.runs().size() < WorkloadBuilder.MOST_STEPS) {
            open.runs().addAll(runs);
        }
        if (command.containsKey("commitTransaction") || command.containsKey("abortTransaction")) {
            end(session);
        } else if (transactions.size() > MOST_WAITING) {
            end(transactions.keySet().iterator().next());
        }
    }

    private void end(BsonValue session) {
        Optional.ofNullable(transactions.remove(session)).ifPresent(open -> builder.transaction(open.runs(), 1, false));
    }

    /** A sampled read keeps only its filter, whatever its command. */
    private void addSampled(BsonDocument entry) {
        builder.caveat("MongoDB never samples inserts, so their share of the load is unknown.");
        String[] namespace = entry.getString("ns").getValue().split("\\.", 2);
        BsonDocument command = entry.getDocument("cmd");
        if (!WRITES.contains(entry.getString("cmdName").getValue())) {
            BsonDocument read = new BsonDocument("find", new BsonString(namespace[namespace.length - 1]));
            read.putAll(command);
            command = read;
        }
        BsonDocument diff = diffs.isEmpty() ? null : diffs.getOrDefault(entry.get("_id"), new BsonDocument());
        commands.runs(namespace[0], command, diff).forEach(builder::logged);
    }

    private boolean addWritten(BsonDocument entry, String place) {
        BsonValue given = entry.getOrDefault("weight", new BsonInt32(1));
        List<BsonDocument> written = new ArrayList<>();
        for (BsonValue step : entry.getArray("transaction", new BsonArray(List.of(entry)))) {
            BsonDocument command = MongoCommands.nameFirst(step.asDocument().getDocument("command", step.asDocument()));
            if (command == null) {
                return false;
            }
            written.add(command);
        }
        double weight = Amounts.weight(
                given.isString() ? given.asString().getValue() : new MongoValue(given).toString(), place);
        List<Run> runs = new ArrayList<>();
        written.forEach(command ->
                runs.addAll(commands.runs(command.getString("$db", NONE).getValue(), command, null)));
        runs.forEach(run -> builder.weighted(run, weight));
        if (entry.containsKey("transaction")) {
            builder.transaction(runs, weight, true);
        }
        return true;
    }

    /** Ends a file. */
    public void finish() {
        List.copyOf(waitingWrites.keySet()).forEach(this::release);
        List.copyOf(transactions.keySet()).forEach(this::end);
    }
}
