import com.google.common.hash.BloomFilter;
import com.google.common.hash.Funnels;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.SplittableRandom;

/** Guava's filter, answering commands as the C driver does. Keys come in files, one a line. */
public final class Guava {
    private static final int CHUNK_KEYS = 4096;
    /** Guava's serial form: a byte for the strategy, one for the hash count, and the length. */
    private static final int HEADER_BYTES = 6;

    private BloomFilter<byte[]> filter;
    private final byte[][] chunk = new byte[CHUNK_KEYS][];

    private String begin(long capacity, double errorRate) {
        long began = System.nanoTime();
        filter = BloomFilter.create(Funnels.byteArrayFunnel(), capacity, errorRate);
        return Long.toString(System.nanoTime() - began);
    }

    private int add(int count) {
        int changed = 0;
        for (int i = 0; i < count; i++) {
            changed += filter.put(chunk[i]) ? 1 : 0;
        }
        return changed;
    }

    private int check(int count) {
        int found = 0;
        for (int i = 0; i < count; i++) {
            found += filter.mightContain(chunk[i]) ? 1 : 0;
        }
        return found;
    }

    /** Enough calls for the JIT to finish, with hits, misses, new keys and old ones. */
    private void warmUp() {
        for (int turn = 0; turn < 400; turn++) {
            if (turn % 10 == 0) {
                begin(10 * CHUNK_KEYS, 0.01);
            }
            for (int i = 0; i < CHUNK_KEYS; i++) {
                chunk[i] = (turn / 2 + "-" + i + "x".repeat(i % 40)).getBytes();
            }
            check(CHUNK_KEYS);
            add(CHUNK_KEYS);
        }
    }

    private int readChunk(BufferedReader lines, long most) throws IOException {
        int count = 0;
        long room = Math.min(CHUNK_KEYS, most);
        for (String line; count < room && (line = lines.readLine()) != null;) {
            chunk[count++] = line.getBytes(StandardCharsets.ISO_8859_1);
        }
        return count;
    }

    /** The time for all but the first {@code untimed} keys, and how many of all were found. */
    private String run(String pass, Path keys, long untimed) throws IOException {
        boolean checks = pass.startsWith("check");
        long ns = 0;
        long found = 0;
        try (BufferedReader lines = Files.newBufferedReader(keys, StandardCharsets.ISO_8859_1)) {
            for (int count; (count = readChunk(lines, untimed > 0 ? untimed : CHUNK_KEYS)) > 0;) {
                long began = System.nanoTime();
                found += checks ? check(count) : add(count);
                ns += untimed > 0 ? 0 : System.nanoTime() - began;
                untimed -= count;
            }
        }
        return ns + " " + found;
    }

    private byte[] serialForm() throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        filter.writeTo(bytes);
        return bytes.toByteArray();
    }

    /** As pad() in driver/libbloom.c. */
    private String pad(long keys) throws IOException {
        ByteBuffer form = ByteBuffer.wrap(serialForm());
        double bits = 8.0 * (form.limit() - HEADER_BYTES);
        long share = Math.round(-Math.expm1(-form.get(1) * (double) keys / bits) * 1024);
        SplittableRandom random = new SplittableRandom(1);
        for (int at = HEADER_BYTES; at < form.limit(); at += Long.BYTES) {
            long word = 0;
            for (int digit = 0; digit < 10; digit++) {
                long half = random.nextLong();
                word = (share >> digit & 1) == 1 ? word | half : word & half;
            }
            form.putLong(at, form.getLong(at) | word);
        }
        ByteArrayInputStream padded = new ByteArrayInputStream(form.array());
        filter = BloomFilter.readFrom(padded, Funnels.byteArrayFunnel());
        return "";
    }

    private String answer(String[] words) throws IOException {
        return switch (words[0]) {
            case "begin" -> begin(Long.parseLong(words[2]), Double.parseDouble(words[3]));
            case "commit" -> "0";
            case "bytes" -> Integer.toString(serialForm().length - HEADER_BYTES);
            case "pad" -> pad(Long.parseLong(words[2]));
            case "run" -> run(words[1], Path.of(words[2]), Long.parseLong(words[3]));
            default -> throw new IllegalArgumentException("no command is named " + words[0]);
        };
    }

    public static void main(String[] arguments) throws IOException {
        Guava guava = new Guava();
        guava.warmUp();
        BufferedReader commands = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = commands.readLine()) != null;) {
            System.out.println(guava.answer(line.split("\t")));
        }
    }
}
