package io.shardwright.advisor.report;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.Iterables;
import io.shardwright.advisor.advice.Candidate;
import io.shardwright.advisor.advice.Forecast;
import io.shardwright.advisor.advice.KeyProfile;
import io.shardwright.advisor.advice.PlacementComparison;
import io.shardwright.advisor.advice.Words;
import io.shardwright.core.text.Json;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import org.jsoup.nodes.Element;

/** Leaves a place for each chart, with the figures that {@code charts.js} draws there. */
final class Charts {

    private static final int MOST_VALUES = 7;

    private Charts() {}

    static void load(Element parent, Forecast forecast) {
        ObjectNode data = Json.MAPPER.createObjectNode();
        put(data.putArray("rows"), forecast.nodes(), Forecast.NodeLoad::rows);
        put(data.putArray("reads"), forecast.nodes(), Forecast.NodeLoad::reads);
        put(data.putArray("writes"), forecast.nodes(), Forecast.NodeLoad::writes);
        add(parent, "load", "Each node's share of rows, reads and writes", data);
    }

    /** @param forecasts by name, the best first */
    static void scaling(Element parent, List<Map.Entry<String, Forecast>> forecasts) {
        ObjectNode data = Json.MAPPER.createObjectNode();
        ArrayNode curves = data.putArray("curves");
        for (Map.Entry<String, Forecast> forecast : forecasts) {
            ArrayNode points = curves.addObject().put("name", forecast.getKey()).putArray("points");
            forecast.getValue()
                    .curve()
                    .forEach(point -> points.addArray().add(point.nodes()).add(point.speedup()));
        }
        add(parent, "scaling", "Speed-up by number of nodes", data);
    }

    static void insertHeat(Element parent, Candidate candidate) {
        ObjectNode data = Json.MAPPER.createObjectNode();
        ArrayNode windows = data.putArray("windows");
        candidate.insertHeat().forEach(window -> put(windows.addArray(), window, Double::doubleValue));
        add(parent, "heat", "Each node's share of inserts over time", data);
    }

    static void commonValues(Element parent, KeyProfile profile, int nodes) {
        ObjectNode data = Json.MAPPER.createObjectNode().put("nodes", nodes);
        ArrayNode values = data.putArray("values");
        for (KeyProfile.CommonValue value : Iterables.limit(profile.mostCommonValues(), MOST_VALUES)) {
            values.addObject()
                    .put("name", value.value().toString())
                    .put("share", value.share())
                    .put("label", Words.number(value.frequency()) + " (" + Words.percent(value.share()) + ")");
        }
        add(parent, "values", "The commonest values", data);
    }

    static void placements(Element parent, List<PlacementComparison.Entry> entries, int nodes) {
        ObjectNode data = Json.MAPPER.createObjectNode().put("nodes", nodes);
        entries.forEach(entry -> data.withArray("names").add(entry.placement()));
        put(data.putArray("moved"), entries, PlacementComparison.Entry::movedShare);
        add(parent, "moved", "Rows moved by adding a node", data);
    }

    private static <T> void put(ArrayNode array, List<T> items, ToDoubleFunction<T> share) {
        items.forEach(item -> array.add(Math.round(share.applyAsDouble(item) * 1e5) / 1e5));
    }

    private static void add(Element parent, String kind, String description, ObjectNode data) {
        parent.appendElement("div")
                .addClass("chart")
                .attr("role", "img")
                .attr("aria-label", description)
                .attr("data-kind", kind)
                .attr("data-figures", data.toString());
    }
}
