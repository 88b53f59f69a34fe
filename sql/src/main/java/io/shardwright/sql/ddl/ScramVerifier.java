package io.shardwright.sql.ddl;

import static com.ongres.scram.common.ScramMechanism.SCRAM_SHA_256;

import com.ongres.scram.common.ScramFunctions;
import com.ongres.scram.common.StringPreparation;
import java.security.SecureRandom;
import java.util.Base64;
import java.util.regex.Pattern;

/** Turns a password into the form in which PostgreSQL stores it. */
final class ScramVerifier {
    private static final int ITERATIONS = 4096;
    private static final SecureRandom RANDOM = new SecureRandom();
    private static final Pattern VERIFIER =
            Pattern.compile("SCRAM-SHA-256\\$\\d+:[\\w+/=]+\\$[\\w+/=]{44}:[\\w+/=]{44}");

    private ScramVerifier() {}

    static boolean isVerifier(String text) {
        return VERIFIER.matcher(text).matches();
    }

    static String of(String password) {
        return of(password, ScramFunctions.salt(16, RANDOM));
    }

    static String of(String password, byte[] salt) {
        byte[] salted = ScramFunctions.saltedPassword(
                SCRAM_SHA_256, StringPreparation.POSTGRESQL_PREPARATION, password.toCharArray(), salt, ITERATIONS);
        byte[] storedKey = ScramFunctions.storedKey(SCRAM_SHA_256, ScramFunctions.clientKey(SCRAM_SHA_256, salted));
        Base64.Encoder base64 = Base64.getEncoder();
        return "SCRAM-SHA-256$" + ITERATIONS + ":" + base64.encodeToString(salt) + "$"
                + base64.encodeToString(storedKey) + ":"
                + base64.encodeToString(ScramFunctions.serverKey(SCRAM_SHA_256, salted));
    }
}
