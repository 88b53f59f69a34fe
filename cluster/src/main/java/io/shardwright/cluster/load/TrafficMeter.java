package io.shardwright.cluster.load;

import io.shardwright.sql.lexer.Shape;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;

/** Counts one router's sampled statements by their shape, between two reports. It keeps no value of any. */
public final class TrafficMeter {
    private static final int LONGEST_SHAPE = 32 * 1024;
    private static final int MOST_CHARACTERS = 1 << 20;

    private Map<String, TrafficSample.Entry> entries = new HashMap<>();
    private int characters;

    TrafficMeter() {}

    public synchronized void count(Shape shape, long nanos, int statements) {
        String key = shape.key();
        TrafficSample.Entry known = entries.get(key);
        if (known == null) {
            if (key.length() > LONGEST_SHAPE || characters > MOST_CHARACTERS || shape.isMalformed()) {
                return;
            }
            characters += key.length();
            known = new TrafficSample.Entry(shape.withParameters(), 0, 0);
        }
        entries.put(key, known.plus(statements, (double) nanos / 1e6 * statements));
    }

    public synchronized Collection<TrafficSample.Entry> take() {
        Collection<TrafficSample.Entry> taken = entries.values();
        entries = new HashMap<>();
        characters = 0;
        return taken;
    }
}
