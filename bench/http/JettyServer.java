import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.eclipse.jetty.http.HttpField;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.PreEncodedHttpField;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.server.handler.AbstractHandler;

/** The measured routes of examples/http-server, with the same headers, on a bare Jetty handler. */
public final class JettyServer extends AbstractHandler {
    private static final HttpField PLAIN_TEXT = new PreEncodedHttpField(HttpHeader.CONTENT_TYPE, "text/plain");
    private static final ByteBuffer HELLO = constant("Hello, world!\n");
    private static final ByteBuffer SLEPT = constant("Slept.\n");
    private static final int SLEEP_MS = 5;

    private static ByteBuffer constant(String text) {
        byte[] bytes = text.getBytes(StandardCharsets.US_ASCII);
        return ByteBuffer.allocateDirect(bytes.length).put(bytes).flip();
    }

    private static void reply(Request request, ByteBuffer body) throws IOException {
        request.setHandled(true);
        request.getResponse().getHttpFields().add(PLAIN_TEXT);
        request.getResponse().getHttpOutput().sendContent(body.slice());
    }

    @Override
    public void handle(String path, Request request, HttpServletRequest in, HttpServletResponse out)
            throws IOException {
        if (path.equals("/")) {
            reply(request, HELLO);
        } else if (path.equals("/sleep")) {
            try {
                Thread.sleep(SLEEP_MS);
            } catch (InterruptedException interrupted) {
                throw new InterruptedIOException();
            }
            reply(request, SLEPT);
        }
    }

    public static void main(String[] arguments) throws Exception {
        HttpConfiguration http = new HttpConfiguration();
        http.setSendServerVersion(false);
        http.setSendDateHeader(false);

        Server server = new Server();
        ServerConnector connector = new ServerConnector(server, new HttpConnectionFactory(http));
        connector.setHost("127.0.0.1");
        connector.setAcceptQueueSize(4096);
        server.addConnector(connector);
        server.setHandler(new JettyServer());
        server.start();
        System.out.println("Listening on http://127.0.0.1:" + connector.getLocalPort() + "/");
        server.join();
    }
}
