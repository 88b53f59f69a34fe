package io.shardwright.app.command.tenant;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.ObjectArrays;
import io.shardwright.app.Console;
import io.shardwright.core.text.Json;
import java.util.Collections;
import java.util.List;

/** The {@code tenant} commands of one cluster. Each is for group account, unless it names one. */
record TenantCommands(Console console) {
    /** Gives all that it printed. */
    String succeeds(Object... arguments) {
        return console.prints(0, "tenant", inGroup(arguments));
    }

    String fails(Object... arguments) {
        return console.prints(1, "tenant", inGroup(arguments));
    }

    JsonNode json(Object... arguments) {
        return Json.tree(succeeds(ObjectArrays.concat(arguments, "--json")));
    }

    private static Object[] inGroup(Object[] arguments) {
        boolean needsGroup = Collections.disjoint(List.of(arguments), List.of("--group", "continue", "cancel"));
        return needsGroup ? ObjectArrays.concat(arguments, "--group=account") : arguments;
    }
}
