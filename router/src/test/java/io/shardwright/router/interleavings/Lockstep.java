package io.shardwright.router.interleavings;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.common.base.Stopwatch;
import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import io.shardwright.router.interleavings.Schedule.Turn;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** Sends a {@link Schedule}'s statements through the routers one at a time, and demands the same answers and waits. */
final class Lockstep implements Workload {
    /** While every other client idles, a wait for one of them does not end. This leaves room for a slow machine. */
    private static final Duration LONGEST_PASSING_WAIT = Duration.ofSeconds(5);

    private record Sent(Turn turn, Future<Answer> answer) {}

    private final Run run;
    private final Topic topic;
    private final List<Client> twins;
    private final ListMultimap<Integer, Sql> sentBy = ArrayListMultimap.create();
    private @Nullable Sent waiting;
    private @Nullable Sent heldUp;
    private boolean diverged;

    Lockstep(Run run, Topic topic) {
        this.run = run;
        this.topic = topic;
        this.twins = run.clients().stream()
                .map(client -> run.connectToPlain(client.number()))
                .toList();
    }

    @Override
    public String setUp() {
        twins.get(0).run(topic.setUp());
        return topic.setUp();
    }

    @Override
    public void play() throws Exception {
        List<Turn> turns = new Schedule(run.testbed(), run.dice(), topic, twins).make();
        run.startMove();
        for (int i = 0; i < turns.size() && !diverged; i++) {
            take(turns.get(i));
        }
        if (diverged) {
            rollBack();
        }
        if (topic == Topic.SESSIONS) {
            twins.forEach(twin -> twin.run("DISCARD ALL"));
            run.clients().forEach(client -> client.run("DISCARD ALL"));
        }
    }

    private void take(Turn turn) throws Exception {
        Client client = run.clients().get(turn.client());
        Sent sent = new Sent(turn, run.testbed().threads().submit(() -> client.send(turn.sql())));
        sentBy.put(turn.client(), turn.sql());
        if (turn.answer() == null) {
            waiting = sent;
        } else {
            expectAnswer(sent, turn.answer());
        }
        if (waiting == null || diverged) {
            return;
        }
        if (turn.woken() == null) {
            expectWait(waiting);
        } else {
            expectAnswer(waiting, turn.woken());
            waiting = null;
        }
    }

    private void expectAnswer(Sent sent, Answer expected) throws Exception {
        Stopwatch waited = Stopwatch.createStarted();
        Answer answer;
        while ((answer = poll(sent, 100)) == null) {
            if (topic.movesFamilies()
                    && run.testbed().waitingClients() > (waiting == null || sent.equals(waiting) ? 0 : 1)) {
                heldUp = sent;
                diverged = true;
                return;
            }
            Invariant.SAME_WAITS.require(
                    waited.elapsed().compareTo(LONGEST_PASSING_WAIT) < 0
                            || !run.testbed().aClientWaitsOnANode(),
                    sent.turn.sql() + " waits, but one server answered " + expected);
            Invariant.PROGRESS.require(
                    waited.elapsed().toSeconds() < Run.PATIENCE_SECONDS, sent.turn.sql() + " has no answer");
        }
        // PostgreSQL leaves open the order of locked rows that changed while the statement waited for them.
        boolean same = sent.turn.answer() == null
                ? answer.inAnyOrder().matches(expected.inAnyOrder())
                : answer.matches(expected);
        if (!same && !isExcused(sent, answer)) {
            throw (answer.state().equals("40P01") ? Invariant.NO_NEW_DEADLOCK : Invariant.SAME_ANSWER)
                    .broken(sent.turn.sql() + " gave " + answer + ", but one server gave " + expected);
        }
    }

    private void expectWait(Sent sent) throws Exception {
        Stopwatch waited = Stopwatch.createStarted();
        Answer answer;
        for (int pause = 2; (answer = poll(sent, pause)) == null; pause++) {
            if (run.testbed().aClientWaitsOnANode()) {
                run.clients().get(sent.turn.client()).note("waits");
                return;
            }
            Invariant.PROGRESS.require(
                    waited.elapsed().toSeconds() < Run.PATIENCE_SECONDS,
                    sent.turn.sql() + " neither ends nor waits for a lock");
        }
        if (!isExcused(sent, answer)) {
            throw (answer.state().equals("40P01") ? Invariant.NO_NEW_DEADLOCK : Invariant.SAME_WAITS)
                    .broken(sent.turn.sql() + " gave " + answer + ", but on one server it waits");
        }
    }

    /** A cluster may fail with 40001, refuse what is rare, or deadlock over rows that follow. It then differs from one server, so the comparison ends. */
    private boolean isExcused(Sent sent, Answer answer) {
        if (answer.isSerializationFailure() && topic != Topic.KEY_CHANGES && !topic.movesFamilies()) {
            run.noteSerializationFailure(sent.turn.sql() + " gave " + answer);
        }
        diverged = answer.isSerializationFailure()
                || (answer.state().equals("40P01") && topic.movesFamilies())
                || (answer.state().equals("0A000") && topic.mayRefuse(sent.turn.sql(), sentBy.get(sent.turn.client())));
        return diverged;
    }

    private static @Nullable Answer poll(Sent sent, int milliseconds) throws Exception {
        try {
            return sent.answer.get(milliseconds, MILLISECONDS);
        } catch (TimeoutException e) {
            return null;
        }
    }

    /** All at once, as a waiting client has its answer only once others have let go. */
    private void rollBack() throws InterruptedException {
        List<Future<?>> rollbacks = new ArrayList<>();
        for (Client client : run.clients()) {
            rollbacks.add(run.testbed().threads().submit(() -> {
                for (Sent sent : Arrays.asList(waiting, heldUp)) {
                    if (sent != null && sent.turn.client() == client.number()) {
                        sent.answer.get();
                    }
                }
                return client.run("ROLLBACK");
            }));
        }
        for (Future<?> rollback : rollbacks) {
            Run.await(rollback, "a waiting statement");
        }
    }

    @Override
    public void audit(Client auditor) {
        if (topic.movesFamilies()) {
            Families.requireWithParents(auditor);
        }
        if (!diverged) {
            Invariant.SAME_ANSWER.requireEqual(
                    twins.get(0).run(topic.contents()).rows(),
                    auditor.run(topic.contents()).rows(),
                    "what is left at the end");
        }
    }
}
