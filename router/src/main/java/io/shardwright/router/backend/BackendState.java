package io.shardwright.router.backend;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The session state that clients have left in one PostgreSQL backend, which the next client must not see. */
public final class BackendState {
    private final Set<String> customSettings = new HashSet<>();
    private @Nullable Object lastClient;
    private @Nullable Map<String, String> settings = Map.of();
    private @Nullable Object reservation;
    private boolean unlistedSettings;
    private Duration idleLimit = Duration.ZERO;
    private boolean sequenceValues;
    private @Nullable OwnershipState lease;
    private long invalidation = -1;

    BackendState() {}

    /** @param client null asks whether no live client has used it */
    public boolean wasLastUsedBy(@Nullable Object client) {
        return lastClient == client;
    }

    public void usedBy(@Nullable Object client) {
        lastClient = client;
    }

    /** Whether just these values differ from those at login, and all these custom settings are defined. */
    public boolean hasSettings(Map<String, String> values, Set<String> custom) {
        return values.equals(settings) && customSettings.containsAll(custom);
    }

    public void forgetSettings() {
        settings = null;
    }

    /** Notes the values that differ from those at login, unless they are known already. */
    public void learnSettings(Map<String, String> values) {
        settings = requireNonNullElse(settings, values);
    }

    /** Notes that a custom setting is defined, which nothing undoes, and says whether that is new. */
    public boolean define(String name) {
        return customSettings.add(name);
    }

    int definedCount() {
        return customSettings.size();
    }

    /** Whether a client may use it who has this reservation, and has defined the first names or is about to define the others. */
    public boolean suits(Object ownReservation, Set<String> defined, Collection<String> aboutToDefine) {
        if (reservation != null) {
            return reservation == ownReservation;
        }
        return customSettings.isEmpty()
                || customSettings.stream().allMatch(name -> defined.contains(name) || aboutToDefine.contains(name));
    }

    /** Keeps it for one client, because it may get state that nothing resets. */
    public void reserve(Object ownReservation) {
        reservation = ownReservation;
    }

    boolean isReserved() {
        return reservation != null;
    }

    /** Notes that code may have set custom settings whose names the router does not know. */
    public void noteUnlistedSettings() {
        unlistedSettings = true;
    }

    public boolean hasUnlistedSettings() {
        return unlistedSettings;
    }

    /** How long the node lets the connection idle; zero for ever. */
    Duration idleLimit() {
        return idleLimit;
    }

    public void limitIdling(Duration limit) {
        idleLimit = limit;
    }

    /** For when either the present limit or this one may be in force. */
    public void shortenIdling(Duration limit) {
        if (idleLimit.isZero() || (!limit.isZero() && limit.compareTo(idleLimit) < 0)) {
            idleLimit = limit;
        }
    }

    /** Whether {@code currval} and {@code lastval} may have an answer. */
    public boolean hasSequenceValues() {
        return sequenceValues;
    }

    public void noteSequenceUse() {
        sequenceValues = true;
    }

    public void sequencesDiscarded() {
        sequenceValues = false;
    }

    /** What the node said when it granted the {@link OwnershipLease}; null if the connection holds none. */
    public @Nullable OwnershipState lease() {
        return lease;
    }

    public boolean isLeased() {
        return lease != null;
    }

    void lease(@Nullable OwnershipState granted) {
        lease = granted;
    }

    /** The number of the latest plan invalidation when the backend was marked as this router's; -1 if it has no mark. */
    public long markedAt() {
        return invalidation;
    }

    public void markAt(long latestInvalidation) {
        invalidation = latestInvalidation;
    }

    public void unmark() {
        invalidation = -1;
    }
}
