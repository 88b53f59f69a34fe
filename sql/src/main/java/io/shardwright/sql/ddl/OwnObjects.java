package io.shardwright.sql.ddl;

import static io.shardwright.core.error.ShardwrightException.refusal;

import io.shardwright.core.schema.Table;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.lexer.Tokens;
import java.util.List;
import java.util.regex.Pattern;

/** Keeps clients' DDL away from the schema, triggers and policies that keep rows on their nodes and with their tenants. */
final class OwnObjects {
    private static final String SCHEMA = "shardwright";
    private static final String TRIGGER_PREFIX = "shardwright_";
    /** A digit makes a trigger fire before those of foreign keys. */
    private static final Pattern OWN_TRIGGER = Pattern.compile("(\\d )?" + TRIGGER_PREFIX);

    private static final List<String> POLICIES = List.of("shardwright_tenant", "shardwright_open");

    private OwnObjects() {}

    static void refuseMentions(Tokens tokens) {
        boolean inSchemaList = false;
        for (int index = 0; index < tokens.size(); index++) {
            boolean name = tokens.isName(index) && !tokens.is(index - 1, ".");
            if (name && tokens.value(index).equals(SCHEMA) && (inSchemaList || tokens.is(index + 1, "."))) {
                throw refusal(
                        "The schema shardwright holds the cluster's own state, and cannot be used in DDL.",
                        "Leave it out; for pg_dump and pg_restore, pass --exclude-schema=shardwright.");
            } else if (name && OWN_TRIGGER.matcher(tokens.value(index)).lookingAt() && namesTrigger(tokens, index)) {
                throw refusal(
                        "Triggers named " + TRIGGER_PREFIX + "* keep rows on the right nodes, and cannot be changed.",
                        "Leave those alone, and give your own triggers other names.");
            }
            if (name && POLICIES.contains(tokens.value(index)) && tokens.is(1, "policy")) {
                throw refusal(
                        "The policy " + tokens.value(index) + " keeps roles to their tenants, and cannot be changed.",
                        "It goes with the last binding: shardwright tenant unbind");
            }
            inSchemaList = tokens.is(index, "schema")
                    || (inSchemaList
                            && (List.of("if", "not", "exists", ",").contains(tokens.symbol(index))
                                    || tokens.is(index + 1, ",")));
        }
    }

    /** If row security is on only for the sake of bound roles, the policy that lets all others through must go. */
    static void handOverRowSecurity(DdlPlanBuilder builder, Table table) {
        String name = table.name().sql();
        builder.thenRun("DO " + Quoting.literal("""
                        BEGIN IF EXISTS (SELECT FROM pg_catalog.pg_policy WHERE polname = 'shardwright_open'
                            AND polrelid = %s::pg_catalog.regclass) THEN DROP POLICY shardwright_open ON %s; END IF; END""".formatted(Quoting.literal(name), name)));
    }

    private static boolean namesTrigger(Tokens tokens, int index) {
        return tokens.is(index - 1, "trigger")
                || (tokens.is(index - 1, "exists") && tokens.is(index - 3, "trigger"))
                || (tokens.is(index - 1, "to") && tokens.is(1, "trigger"));
    }
}
