package io.shardwright.router.effects;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Ascii;
import io.shardwright.router.statement.Request;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.lexer.TokenKind;
import io.shardwright.sql.lexer.Tokens;
import java.util.HashSet;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds what could be the names of custom settings in a statement's strings and parameters. */
final class SettingNames {
    private static final Pattern NAME =
            Pattern.compile("(?<![\\w$.])[a-zA-Z_][\\w$]{0,62}+(?:\\.[a-zA-Z_][\\w$]{0,62}+){1,8}+");

    private static final int MOST = 200;

    private SettingNames() {}

    static Set<String> in(Request request) {
        Set<String> names = new HashSet<>();
        Tokens tokens = Tokens.of(request.sql().text());
        for (int index = 0; index < tokens.size(); index++) {
            if (tokens.kind(index) == TokenKind.STRING) {
                add(tokens.value(index), names);
            }
        }
        for (Value value : request.values()) {
            add(new String(value.array(), 0, Math.max(0, value.length()), UTF_8), names);
        }
        return names;
    }

    private static void add(String text, Set<String> names) {
        for (Matcher name = NAME.matcher(text); names.size() < MOST && name.find(); ) {
            names.add(Ascii.toLowerCase(name.group()));
        }
    }
}
