package io.shardwright.router.backend;

import com.google.common.collect.Interner;
import com.google.common.collect.Interners;
import com.google.common.hash.HashCode;
import com.ongres.scram.client.ScramClient;
import java.util.Map;

/**
 * Who a node connection logs in as, and with which start-up parameters. Clients share connections only where these
 * are equal, so RESET means to each client what it would mean on a connection of its own.
 *
 * @param defaults stands for what ALTER ROLE and ALTER DATABASE have set, so that a change reaches new clients
 */
public record Login(String user, Secret secret, Map<String, String> parameters, String defaults) {
    private static final Interner<Login> KNOWN = Interners.newWeakInterner();

    public Login {
        parameters = Map.copyOf(parameters);
    }

    /** Pools compare logins for every statement, which takes no time if equal ones are the same object. */
    public Login interned() {
        return KNOWN.intern(this);
    }

    @Override
    public String toString() {
        return user;
    }

    /** What proves the user's identity to a node. */
    public sealed interface Secret {
        ScramClient.FinalBuildStage give(ScramClient.PasswordBuildStage builder);
    }

    /** The password of the router's own role. */
    public record Password(String password) implements Secret {
        @Override
        public ScramClient.FinalBuildStage give(ScramClient.PasswordBuildStage builder) {
            return builder.password(password.toCharArray());
        }

        @Override
        public String toString() {
            return "a password";
        }
    }

    /** The keys that a client's SCRAM login yields. They open every node that holds the same verifier. */
    public record Keys(HashCode client, HashCode server) implements Secret {
        @Override
        public ScramClient.FinalBuildStage give(ScramClient.PasswordBuildStage builder) {
            return builder.clientAndServerKey(client.asBytes(), server.asBytes());
        }

        @Override
        public String toString() {
            return "SCRAM keys";
        }
    }
}
