package io.shardwright.advisor.output;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.Ascii;
import io.shardwright.advisor.advice.Advice;
import io.shardwright.advisor.advice.Candidate;
import io.shardwright.advisor.advice.Finding;
import io.shardwright.advisor.advice.Forecast;
import io.shardwright.advisor.advice.KeyProfile;
import io.shardwright.advisor.advice.PlacementComparison;
import io.shardwright.advisor.advice.Proposal;
import io.shardwright.advisor.advice.TableAdvice;
import io.shardwright.advisor.source.Target;
import io.shardwright.advisor.workload.Workload;
import io.shardwright.core.design.DesignFile;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Json;
import java.util.List;

/** The advice as JSON. Its names are a promise to users' scripts, so each is spelled out here and none is reflected. */
public final class AdviceJson {

    private AdviceJson() {}

    public static JsonNode of(Advice advice) {
        ObjectNode root = Json.MAPPER
                .createObjectNode()
                .put("source", advice.source())
                .put("target", lower(advice.target()))
                .put("nodes", advice.nodes());
        proposal(advice.recommended(), root);
        advice.interim().ifPresent(interim -> proposal(interim, root.putObject("interim")));
        advice.current().ifPresent(current -> {
            ObjectNode node = root.putObject("current").put("surpassed", current.surpassed());
            node.set("design", DesignFile.toJson(current.design()));
            forecast(current.forecast(), node);
        });
        ArrayNode alternatives = root.putArray("alternatives");
        advice.alternatives().forEach(alternative -> proposal(alternative, alternatives.addObject()));
        ArrayNode tables = root.putArray("tables");
        advice.tables().forEach(table -> table(table, advice.target(), tables.addObject()));
        ArrayNode placements = root.putArray("placements");
        for (PlacementComparison comparison : advice.placements()) {
            for (PlacementComparison.Entry entry : comparison.entries()) {
                placements
                        .addObject()
                        .put("group", comparison.group())
                        .put("placement", entry.placement())
                        .put("imbalance", rounded(entry.imbalance()))
                        .put("movedShare", rounded(entry.movedShare()));
            }
        }
        ObjectNode commands = root.putObject("commands");
        advice.scripts()
                .forEach(script ->
                        commands.set(Ascii.toLowerCase(script.system()), Json.MAPPER.valueToTree(script.lines())));
        workload(advice.workload(), root.putObject("workload"));
        root.set("notes", Json.MAPPER.valueToTree(advice.notes()));
        return root;
    }

    private static void proposal(Proposal proposal, ObjectNode node) {
        node.set("design", DesignFile.toJson(proposal.design()));
        node.put("speedupWithoutIndexes", proposal.speedupWithoutIndexes());
        forecast(proposal.forecast(), node);
        ArrayNode added = node.putArray("addedColumns");
        proposal.addedColumns()
                .forEach(column -> added.addObject()
                        .put("table", column.table().toString())
                        .put("column", column.column())
                        .put("from", column.parent().toString()));
        findings(proposal.findings(), node);
    }

    private static void table(TableAdvice table, Target target, ObjectNode node) {
        node.put("name", name(table.name(), target))
                .put("rows", table.rows())
                .put("sampledRows", table.loadedRows())
                .put("arrivalOrder", table.arrivalOrder())
                .put("role", lower(table.role()))
                .put("reason", table.reason())
                .put("assumedWorkload", table.assumedWorkload());
        table.tradeOff().ifPresent(text -> node.put("tradeOff", text));
        ArrayNode candidates = node.putArray("candidates");
        table.candidates().forEach(candidate -> candidate(candidate, candidates.addObject()));
    }

    /** A table as a design file names it, and a collection as MongoDB does. */
    private static String name(TableName name, Target target) {
        if (target == Target.POSTGRES) {
            return name.toString();
        }
        return name.schema().equals(TableName.DEFAULT_SCHEMA) ? name.name() : name.schema() + "." + name.name();
    }

    private static void candidate(Candidate candidate, ObjectNode node) {
        KeyProfile profile = candidate.profile();
        node.set("key", Json.MAPPER.valueToTree(candidate.key().toMap()));
        count("distinctValues", profile.distinctValues(), node);
        node.put("mostNodes", profile.mostNodes());
        ArrayNode commonest = node.putArray("mostCommonValues");
        for (KeyProfile.CommonValue value : profile.mostCommonValues()) {
            count("frequency", value.frequency(), value(value.value(), commonest.addObject()));
        }
        node.put("missingShare", rounded(profile.missingShare()))
                .put("monotonicity", rounded(candidate.monotonicity()))
                .put("presence", rounded(candidate.presence()))
                .put("keyChangeShare", rounded(candidate.keyChangeShare()))
                .put("hottestInsertShare", rounded(candidate.hottestInsertShare()));
        ArrayNode hotKeys = node.putArray("hotKeys");
        candidate
                .hotKeys()
                .forEach(hot -> value(hot.value(), hotKeys.addObject())
                        .put("readShare", rounded(hot.readShare()))
                        .put("writeShare", rounded(hot.writeShare())));
        forecast(candidate.forecast(), node);
        findings(candidate.findings(), node);
    }

    private static ObjectNode value(KeyProfile.Value value, ObjectNode node) {
        return node.set("value", Json.MAPPER.valueToTree(value.fields()));
    }

    private static void count(String name, KeyProfile.Count count, ObjectNode node) {
        node.put(name, count.value());
        if (!count.isExact()) {
            node.putArray(name + "Bounds").add(count.low()).add(count.high());
        }
    }

    private static void forecast(Forecast forecast, ObjectNode node) {
        node.put("speedup", forecast.speedup());
        reach(forecast.reach(), node);
        node.put("spanningTransactionShare", rounded(forecast.spanningTransactionShare()));
        ArrayNode curve = node.putArray("curve");
        forecast.curve()
                .forEach(point -> curve.addObject().put("nodes", point.nodes()).put("speedup", point.speedup()));
        ArrayNode perNode = node.putArray("perNode");
        forecast.nodes()
                .forEach(load -> perNode.addObject()
                        .put("rows", rounded(load.rows()))
                        .put("reads", rounded(load.reads()))
                        .put("writes", rounded(load.writes())));
        ArrayNode patterns = node.putArray("patterns");
        for (Forecast.PatternRouting pattern : forecast.patterns()) {
            reach(
                    pattern.reach(),
                    patterns.addObject().put("text", pattern.text()).put("share", rounded(pattern.share())));
        }
    }

    private static void reach(Forecast.Reach reach, ObjectNode node) {
        node.put("singleNodeShare", rounded(reach.single()))
                .put("severalNodesShare", rounded(reach.several()))
                .put("allNodesShare", rounded(reach.all()));
    }

    private static void findings(List<Finding> findings, ObjectNode node) {
        ArrayNode list = node.putArray("findings");
        findings.forEach(finding -> list.addObject()
                .put("kind", finding.kind().label())
                .put("severity", lower(finding.severity()))
                .put("message", finding.message())
                .put("remedy", finding.remedy()));
    }

    private static void workload(Workload workload, ObjectNode node) {
        long statements = workload.origins().stream()
                .mapToLong(Workload.Origin::statements)
                .sum();
        node.put("statements", statements).put("patterns", workload.patterns().size());
        ArrayNode unread = node.putArray("unread");
        workload.unread()
                .forEach(entry -> unread.addObject()
                        .put("reason", entry.reason())
                        .put("count", entry.count())
                        .set("examples", Json.MAPPER.valueToTree(entry.examples())));
    }

    private static double rounded(double share) {
        return Math.round(share * 1e5) / 1e5;
    }

    private static String lower(Enum<?> constant) {
        return Ascii.toLowerCase(constant.name());
    }
}
