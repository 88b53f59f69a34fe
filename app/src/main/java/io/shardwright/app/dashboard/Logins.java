package io.shardwright.app.dashboard;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.google.common.hash.HashCode;
import com.google.common.hash.HashFunction;
import com.google.common.hash.Hashing;
import io.javalin.http.Context;
import io.javalin.http.Cookie;
import io.javalin.http.ForbiddenResponse;
import io.javalin.http.SameSite;
import io.javalin.http.TooManyRequestsResponse;
import io.javalin.http.UnauthorizedResponse;
import io.javalin.security.BasicAuthCredentials;
import io.shardwright.cluster.setup.Operators;
import io.shardwright.cluster.topology.Cluster;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.HexFormat;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Lets {@link Operators} in: programs by HTTP Basic, and browsers by a cookie that they get for it. */
final class Logins {
    private static final Logger LOG = LoggerFactory.getLogger(Logins.class);
    private static final SecureRandom RANDOM = new SecureRandom();
    private static final Duration SESSION = Duration.ofHours(8);
    private static final int FAILURES_A_MINUTE = 10;
    private static final int MOST_KEPT = 10_000;

    private final Cluster cluster;
    private final HashFunction digest = Hashing.hmacSha256(newSecret().getBytes(UTF_8));
    private final Cache<String, String> sessions = keptFor(SESSION);
    private final Cache<HashCode, String> checked = keptFor(Duration.ofMinutes(1));
    private final Cache<String, AtomicInteger> failures = keptFor(Duration.ofMinutes(1));

    /** A browser sends a host's cookies to all its ports, so each dashboard has a name of its own. */
    private final String cookie = "shardwright_" + Integer.toHexString(RANDOM.nextInt());

    Logins(Cluster cluster) {
        this.cluster = cluster;
    }

    private static <K, V> Cache<K, V> keptFor(Duration time) {
        return Caffeine.newBuilder()
                .maximumSize(MOST_KEPT)
                .expireAfterWrite(time)
                .build();
    }

    private static String newSecret() {
        byte[] bytes = new byte[32];
        RANDOM.nextBytes(bytes);
        return HexFormat.of().formatHex(bytes);
    }

    /** The operator who makes this request. Anyone else is refused. */
    String role(Context request) {
        BasicAuthCredentials given = credentials(request);
        if (given != null) {
            return role(given, request.ip());
        }
        return Optional.ofNullable(request.cookie(cookie))
                .map(sessions::getIfPresent)
                .orElseThrow(() -> new UnauthorizedResponse("Log in with the role that owns the database."));
    }

    private static @Nullable BasicAuthCredentials credentials(Context request) {
        try {
            return request.basicAuthCredentials();
        } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
            throw new UnauthorizedResponse("The header Authorization is not ROLE:PASSWORD in Base64.");
        }
    }

    private String role(BasicAuthCredentials given, String address) {
        AtomicInteger failed = failures.get(address, unused -> new AtomicInteger());
        if (failed.get() >= FAILURES_A_MINUTE) {
            throw tooMany();
        }
        return checked.get(
                digest.hashString(given.getUsername() + ":" + given.getPassword(), UTF_8),
                unused -> check(given, address, failed));
    }

    /** An attempt counts as failed while it lasts, or many at once would pass the limit. */
    private String check(BasicAuthCredentials given, String address, AtomicInteger failed) {
        Operators.Verdict verdict = null;
        try {
            if (failed.incrementAndGet() > FAILURES_A_MINUTE) {
                throw tooMany();
            }
            verdict = Operators.check(cluster, given.getUsername(), given.getPassword());
        } finally {
            if (verdict != Operators.Verdict.WRONG_PASSWORD) {
                failed.decrementAndGet();
            }
        }
        return switch (verdict) {
            case OPERATOR -> given.getUsername();
            case NO_OPERATOR ->
                throw new ForbiddenResponse("This role is no operator. Log in with the role that owns the database.");
            case WRONG_PASSWORD -> {
                LOG.info("A login to the dashboard from {} failed", address);
                throw new UnauthorizedResponse("The role or its password is wrong.");
            }
        };
    }

    private static TooManyRequestsResponse tooMany() {
        return new TooManyRequestsResponse("Too many logins have failed. Wait a minute.");
    }

    /** Only a password begins a session, or one session could renew itself for ever. */
    void logIn(Context request) {
        if (credentials(request) == null) {
            throw new UnauthorizedResponse("Send a role and its password.");
        }
        String session = newSecret();
        sessions.put(session, role(request));
        request.cookie(new Cookie(
                cookie,
                session,
                "/",
                (int) SESSION.toSeconds(),
                request.req().isSecure(),
                true,
                null,
                SameSite.STRICT));
    }

    void logOut(Context request) {
        Optional.ofNullable(request.cookie(cookie)).ifPresent(sessions::invalidate);
        request.removeCookie(cookie);
    }
}
