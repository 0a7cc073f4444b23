import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.BloomFilter;
import com.google.common.hash.Funnel;
import com.google.common.hash.Funnels;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;

/** For each FUNNEL.keys in a folder: put in the first half, and write the filter and its hits. */
class MakeFilter {
    static <T> void make(Path folder, String name, Funnel<? super T> funnel, Function<String, T> read)
            throws Exception {
        List<String> keys = Files.readAllLines(folder.resolve(name + ".keys"));
        BloomFilter<T> filter = BloomFilter.create(funnel, keys.size() / 2, 0.03);
        keys.subList(0, keys.size() / 2).forEach(key -> filter.put(read.apply(key)));
        try (OutputStream out = Files.newOutputStream(folder.resolve(name + ".bin"))) {
            filter.writeTo(out);
        }
        Files.write(folder.resolve(name + ".hits"),
                keys.stream().filter(key -> filter.mightContain(read.apply(key))).toList());
    }

    public static void main(String[] arguments) throws Exception {
        Path folder = Path.of(arguments[0]);
        make(folder, "string", Funnels.stringFunnel(UTF_8), key -> key);
        make(folder, "chars", Funnels.unencodedCharsFunnel(), key -> key);
        make(folder, "long", Funnels.longFunnel(), Long::valueOf);
        make(folder, "integer", Funnels.integerFunnel(), Integer::valueOf);
    }
}
