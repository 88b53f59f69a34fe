package io.shardwright.app.command.tenant;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.ObjectArrays;
import io.shardwright.app.Commands;
import io.shardwright.core.text.Json;
import io.shardwright.router.testing.TenantsCluster;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/** The {@code tenant} commands on one cluster. */
record TenantCommands(TenantsCluster cluster) {
    /** Runs a tenant command, on group account unless it names one. */
    String succeeds(Object... arguments) {
        return Commands.succeeds(tenantCommand(arguments));
    }

    String fails(Object... arguments) {
        return Commands.fails(tenantCommand(arguments));
    }

    JsonNode json(Object... arguments) {
        return Json.tree(succeeds(ObjectArrays.concat(arguments, "--json")));
    }

    private String[] tenantCommand(Object[] arguments) {
        List<String> words = new ArrayList<>(List.of("tenant"));
        Stream.of(arguments).forEach(argument -> words.add(argument.toString()));
        if (Collections.disjoint(words, List.of("--group", "continue", "cancel"))) {
            words.addAll(List.of("--group", "account"));
        }
        words.addAll(List.of("--dir", cluster.folder()));
        return words.toArray(String[]::new);
    }
}
