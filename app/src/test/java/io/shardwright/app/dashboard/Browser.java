package io.shardwright.app.dashboard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.openqa.selenium.By;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.logging.LogEntry;
import org.openqa.selenium.logging.LogType;
import org.openqa.selenium.remote.RemoteWebDriver;

/** Debian's Chromium, driven as a user would. Panels are redrawn at any moment, so each step is tried until it holds. */
final class Browser implements AutoCloseable {
    private static final Duration PATIENCE = Duration.ofSeconds(60);

    private final ChromeDriverService service = new ChromeDriverService.Builder()
            .usingDriverExecutable(new File("/usr/bin/chromedriver"))
            .build();
    private final RemoteWebDriver driver;

    Browser(Path profile, String url) throws IOException {
        ChromeOptions options = new ChromeOptions()
                .setBinary("/usr/bin/chromium")
                .addArguments(
                        "--headless",
                        "--disable-gpu",
                        "--disable-component-update",
                        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                        "--window-size=1400,2400",
                        "--user-data-dir=" + profile);
        if (System.getProperty("user.name").equals("root")) {
            options.addArguments("--no-sandbox");
        }
        service.start();
        driver = new RemoteWebDriver(service.getUrl(), options, false);
        driver.get(url);
    }

    void shows(String selector, String... texts) {
        eventually(() -> assertThat(find(selector).getText()).contains(texts));
    }

    void type(String selector, String text) {
        eventually(() -> {
            find(selector).clear();
            find(selector).sendKeys(text);
        });
    }

    void click(String selector) {
        eventually(() -> find(selector).click());
    }

    int count(String selector) {
        return driver.findElements(By.cssSelector(selector)).size();
    }

    /** Scripts' errors, breaches of the page's policy, and requests that failed. */
    List<String> complaints() {
        return driver.manage().logs().get(LogType.BROWSER).getAll().stream()
                .map(LogEntry::getMessage)
                .toList();
    }

    private WebElement find(String selector) {
        return driver.findElement(By.cssSelector(selector));
    }

    private static void eventually(Runnable step) {
        await().atMost(PATIENCE).ignoreExceptions().untilAsserted(step::run);
    }

    @Override
    public void close() {
        driver.quit();
        service.stop();
    }
}
