package io.shardwright.sql.ddl;

import static io.shardwright.core.error.ShardwrightException.refusal;

import io.shardwright.core.text.Quoting;
import io.shardwright.sql.lexer.TokenKind;
import io.shardwright.sql.parser.Cursor;
import java.util.List;
import java.util.stream.IntStream;

/** Roles and privileges. The router's own role is a member of the applications' roles, and never the reverse. */
final class Roles {
    private Roles() {}

    static void create(DdlPlanBuilder builder) {
        Cursor in = builder.in;
        String role = in.label();
        boolean superuser = false;
        while (!in.atEnd()) {
            superuser |= in.at("superuser");
            if (in.accept("in", "role") || in.accept("in", "group")) {
                in.list(in::label).forEach(parent -> protect(builder, parent));
            } else {
                option(builder);
            }
        }
        if (!superuser) {
            builder.thenRun("GRANT %s TO %s"
                    .formatted(Quoting.identifier(role), Quoting.identifier(builder.context.routerRole())));
        }
    }

    static void alter(DdlPlanBuilder builder) {
        Cursor in = builder.in;
        protect(builder, in.label());
        if (in.accept("in", "database")) {
            NamedObjects.database(builder);
        }
        while (!in.atEnd() && !in.atAny("set", "reset")) {
            option(builder);
        }
    }

    private static void option(DdlPlanBuilder builder) {
        Cursor in = builder.in;
        if (!in.accept("password")) {
            in.skip();
        } else if (in.kind() == TokenKind.STRING) {
            int start = in.start();
            String password = in.string();
            if (password.matches("md5[0-9a-f]{32}")) {
                throw refusal(
                        "An MD5 password cannot be used: the router logs clients in with SCRAM.",
                        "Give the password itself, or a SCRAM-SHA-256 verifier.");
            } else if (!password.isEmpty() && !ScramVerifier.isVerifier(password)) {
                // Left to itself, each node would pick a salt of its own.
                builder.replace(in.spanFrom(start), " " + Quoting.literal(ScramVerifier.of(password)));
            }
        }
    }

    static void drop(DdlPlanBuilder builder) {
        builder.acceptIfExists();
        builder.in.accept("by");
        builder.in.list(builder.in::label).forEach(role -> protect(builder, role));
    }

    static void grantOrRevoke(DdlPlanBuilder builder) {
        Cursor in = builder.in;
        int first = in.index();
        if (in.skipTo("on", "to", "from") && !in.accept("on")) {
            IntStream.range(first, in.index())
                    .forEach(index -> protect(builder, in.tokens().value(index)));
        } else if (in.at("large", "object")) {
            NamedObjects.largeObject(builder);
        } else if (in.at("database") && !List.of("to", "from", ",", ".").contains(in.peek(1))) {
            in.next();
            do {
                NamedObjects.database(builder);
            } while (in.accept(","));
        } else if (in.acceptAny("table", "sequence")
                || List.of("to", "from", ",", ".").contains(in.peek(1))) {
            NamedObjects.leaveTemporaryToHome(builder, in.list(() -> NamedObjects.Listed.read(builder)));
        } else {
            NamedObjects.any(builder);
        }
    }

    private static void protect(DdlPlanBuilder builder, String role) {
        if (role.equals(builder.context.routerRole())) {
            throw refusal(
                    "The role " + role + " is the router's own, and cannot be changed or granted through it.",
                    "Use another role. To change this one, stop the routers and do so on each node directly.");
        }
    }
}
