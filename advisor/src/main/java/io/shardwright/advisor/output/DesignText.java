package io.shardwright.advisor.output;

import io.shardwright.advisor.advice.Advice;
import io.shardwright.advisor.advice.Proposal;
import io.shardwright.advisor.advice.Words;
import io.shardwright.core.design.DesignFile;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** The design file. Where it is not the recommended design, or cannot be applied yet, its opening comment says why. */
public final class DesignText {
    private DesignText() {}

    public static String render(Advice advice) {
        Proposal recommended = advice.recommended();
        Proposal written = advice.interim().orElse(recommended);
        List<String> comments = new ArrayList<>();
        comments.add("Predicted speed-up on %s nodes: %s."
                .formatted(advice.nodes(), Words.times(written.forecast().speedup())));
        if (advice.interim().isPresent()) {
            comments.add("This is the best design that apply accepts as the database stands. The one below gives "
                    + Words.times(recommended.forecast().speedup()) + ", but:");
        } else if (!recommended.isReady()) {
            comments.add("It cannot be applied as the database stands:");
        }
        recommended.obstacles().forEach(finding -> comments.add("- " + finding.message()));
        if (advice.interim().isPresent()) {
            comments.add("");
            comments.add(DesignFile.write(recommended.design()));
        }
        return comments.stream()
                        .flatMap(comment -> List.of(comment.split("\\R")).stream())
                        .map(line -> ("# " + line.replaceAll("\\p{Cntrl}", " ")).stripTrailing() + "\n")
                        .collect(Collectors.joining())
                + DesignFile.write(written.design());
    }
}
