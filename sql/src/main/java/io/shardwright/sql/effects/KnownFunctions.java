package io.shardwright.sql.effects;

import io.shardwright.core.schema.BuiltIns;
import io.shardwright.core.schema.Routine;
import java.util.Set;
import java.util.regex.Pattern;

/** What compiled functions do: PostgreSQL's own, and those of well-known extensions. Any other may do anything. */
final class KnownFunctions {
    private static final Effects UNKNOWN = Effects.of(Trait.FOREIGN_LANGUAGE, Trait.BACKEND_STATE);

    private static final Pattern RUNS_QUERIES = Pattern.compile(
            "(query|table|cursor|schema|database)_to_xml(_and_xmlschema)?|query_to_xmlschema|ts_stat|ts_rewrite");
    private static final Pattern LARGE_OBJECTS = Pattern.compile("lo_.*|loread|lowrite");
    private static final Pattern ADVISORY_LOCKS = Pattern.compile("pg_(try_)?advisory_.*");
    private static final Pattern TRANSACTION_IDS = Pattern.compile(
            "txid_(current.*|status)|pg_current_(xact_id.*|snapshot)|pg_xact_(status|commit_timestamp.*)");
    private static final Set<String> ALWAYS_VOLATILE =
            Set.of("random", "random_normal", "gen_random_uuid", "clock_timestamp", "timeofday");
    // Declared stable, yet different on each node.
    private static final Set<String> PER_NODE = Set.of("pg_backend_pid", "inet_server_addr", "inet_server_port");

    /** Their compiled functions use no user's table and keep no state, but for those that are named below. */
    private static final Set<String> KNOWN_EXTENSIONS = Set.of("""
            amcheck autoinc bloom btree_gin btree_gist citext cube dict_int dict_xsyn earthdistance fuzzystrmatch
            hstore insert_username intarray isn lo ltree moddatetime pageinspect pg_buffercache pg_freespacemap
            pg_prewarm pg_stat_statements pg_trgm pg_uuidv7 pg_visibility pg_walinspect pgcrypto pgrowlocks
            pgstattuple postgis seg sslinfo tablefunc tcn tsm_system_rows tsm_system_time unaccent uuid-ossp vector
            xml2""".split("\\s+"));

    private static final Pattern EXTENSION_RUNS_QUERIES = Pattern.compile("crosstab.*|connectby.*|xpath_table");
    /** The ways in which PL/Python, PL/Perl, PL/Tcl and PLV8 reach the database, or keep values between calls. */
    private static final Pattern LEAVES_ITS_ARGUMENTS = Pattern.compile("plpy|spi_|plv8|\\b[GS]D\\b|_SHARED");

    private KnownFunctions() {}

    static Effects builtIn(String name, BuiltIns builtIns) {
        return switch (name) {
            case "nextval", "currval", "lastval" -> Effects.of(Trait.SEQUENCES, Trait.VOLATILE);
            case "pg_sequence_last_value", "pg_get_sequence_data" ->
                Effects.of(Trait.SEQUENCES, Trait.HOME_STATE, Trait.VOLATILE);
            case "txid_current", "pg_current_xact_id" -> Effects.of(Trait.OWN_TRANSACTION_ID, Trait.VOLATILE);
            case "now", "transaction_timestamp" -> Effects.of(Trait.CURRENT_TIME);
            case "statement_timestamp" -> Effects.of(Trait.CURRENT_TIME, Trait.STATEMENT_TIME);
            case "setval", "setval3" ->
                Effects.of(Trait.SEQUENCES, Trait.RESETS_SEQUENCES, Trait.HOME_STATE, Trait.VOLATILE);
            case "current_query" -> Effects.of(Trait.QUERY_TEXT, Trait.VOLATILE);
            case "pg_notify" -> Effects.of(Trait.NOTIFY);
            case "set_config", "set_config_by_name" -> Effects.of(Trait.SETTINGS, Trait.UNKNOWN_SETTINGS);
            case "current_setting", "pg_show_all_settings" -> Effects.of(Trait.READS_UNKNOWN_SETTINGS);
            case "setseed" -> Effects.of(Trait.BACKEND_STATE, Trait.VOLATILE);
            default -> {
                if (RUNS_QUERIES.matcher(name).matches()) {
                    yield Effects.of(Trait.DYNAMIC_SQL);
                } else if (ADVISORY_LOCKS.matcher(name).matches()) {
                    yield Effects.of(Trait.ADVISORY_LOCKS, Trait.VOLATILE);
                } else if (TRANSACTION_IDS.matcher(name).matches()) {
                    yield Effects.of(Trait.TRANSACTION_IDS, Trait.HOME_STATE, Trait.VOLATILE);
                }
                boolean declared = builtIns.volatiles().contains(name);
                if (declared && LARGE_OBJECTS.matcher(name).matches()) {
                    yield Effects.of(Trait.LARGE_OBJECTS, Trait.VOLATILE);
                }
                yield declared || ALWAYS_VOLATILE.contains(name) || PER_NODE.contains(name)
                        ? Effects.of(Trait.VOLATILE)
                        : Effects.NONE;
            }
        };
    }

    static Effects standIn(String name, BuiltIns builtIns) {
        if (name.equals("pg_notify")) {
            return Effects.of(Trait.RELAYED_NOTIFY);
        }
        Effects original = builtIn(name.equals("next_identity") ? "nextval" : name, builtIns);
        if (original.has(Trait.SEQUENCES) || original.has(Trait.QUERY_TEXT)) {
            return original;
        }
        return original.plus(
                original.has(Trait.OWN_TRANSACTION_ID)
                        ? Effects.of(Trait.PINNED)
                        : Effects.of(Trait.PINNED, Trait.CURRENT_TIME));
    }

    /** The functions behind the system views. */
    static Effects catalog(String name, boolean written) {
        return switch (name) {
            case "pg_settings" ->
                written ? Effects.of(Trait.SETTINGS, Trait.UNKNOWN_SETTINGS) : Effects.of(Trait.READS_UNKNOWN_SETTINGS);
            case "pg_sequences" -> Effects.of(Trait.SEQUENCES, Trait.HOME_STATE);
            case "pg_largeobject", "pg_largeobject_metadata" -> Effects.of(Trait.LARGE_OBJECTS);
            default -> Effects.NONE;
        };
    }

    /** A routine whose body is not SQL or PL/pgSQL. An immutable one has promised to look only at its arguments. */
    static Effects unreadable(Routine routine, BuiltIns builtIns) {
        if (routine.kind() == Routine.Kind.AGGREGATE) {
            return UNKNOWN;
        } else if (routine.language().equals("internal")) {
            return builtIn(routine.body().replaceFirst("_oid$", ""), builtIns);
        }
        boolean compiled = routine.language().equals("c");
        if (routine.extension().equals("isn") && routine.name().name().equals("isn_weak")) {
            // Some releases declare it immutable.
            return Effects.of(Trait.BACKEND_STATE);
        } else if (routine.volatility() == Routine.Volatility.IMMUTABLE) {
            return compiled || !LEAVES_ITS_ARGUMENTS.matcher(routine.body()).find() ? Effects.NONE : UNKNOWN;
        }
        return compiled && KNOWN_EXTENSIONS.contains(routine.extension()) ? ofKnownExtension(routine) : UNKNOWN;
    }

    private static Effects ofKnownExtension(Routine routine) {
        String name = routine.name().name();
        if (EXTENSION_RUNS_QUERIES.matcher(name).matches()) {
            return Effects.of(Trait.DYNAMIC_SQL);
        }
        return switch (name) {
            case "moddatetime" -> Effects.of(Trait.CURRENT_TIME, Trait.PINNED);
            case "autoinc" -> Effects.of(Trait.SEQUENCES, Trait.HOME_STATE);
            case "triggered_change_notification" -> Effects.of(Trait.NOTIFY);
            case "lo_manage" -> Effects.of(Trait.LARGE_OBJECTS);
            case "set_limit" -> Effects.changing("pg_trgm.similarity_threshold");
            case "show_limit", "similarity_op" -> Effects.reading("pg_trgm.similarity_threshold");
            case "word_similarity_op", "word_similarity_commutator_op" ->
                Effects.reading("pg_trgm.word_similarity_threshold");
            case "strict_word_similarity_op", "strict_word_similarity_commutator_op" ->
                Effects.reading("pg_trgm.strict_word_similarity_threshold");
            default -> routine.volatility() == Routine.Volatility.VOLATILE ? Effects.of(Trait.VOLATILE) : Effects.NONE;
        };
    }
}
