import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.acl.*;
import org.apache.kafka.common.resource.*;

/** Restrict BROKERS PREFIX: topics that start with PREFIX can then only be read and written. */
public class Restrict {
    public static void main(String[] args) throws Exception {
        var topics = new ResourcePattern(ResourceType.TOPIC, args[1], PatternType.PREFIXED);
        List<AclBinding> rights = Stream.of(AclOperation.READ, AclOperation.WRITE)
            .map(right -> new AclBinding(topics, new AccessControlEntry("User:*", "*", right, AclPermissionType.ALLOW)))
            .toList();
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", args[0]))) {
            admin.createAcls(rights).all().get();
        }
    }
}
